"""The default objective: a shrunken linear model of the whole panel. docs/selecting.md has the method."""
