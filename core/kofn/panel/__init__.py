"""The saved panel: its predictors, its checks of scale, and its transfer to another scale."""
