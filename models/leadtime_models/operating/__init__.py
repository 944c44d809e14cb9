"""Running a model week after week: its actuals, the forecasts that it issues, and how they did."""
