"""What is predicted. Each kind of target is one bundle, and kinds.py lists them."""
