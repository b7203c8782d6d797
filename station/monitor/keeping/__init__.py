"""What a monitor hears becomes its station's unlabelled data."""

BUDGET_MB = 500
