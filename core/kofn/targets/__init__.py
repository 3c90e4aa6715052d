"""What is predicted. Only this package tells the kinds apart; others look their parts up by class."""
