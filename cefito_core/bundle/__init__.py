"""The stored form of a trained model, and its migrations. No other package knows of old formats."""
