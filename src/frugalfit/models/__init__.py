"""From a sample and its labels to a predictor."""
