"""`PanelModel`, which fits a panel, and `Panel`, which is saved and scores samples."""
