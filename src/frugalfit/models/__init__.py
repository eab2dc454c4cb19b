"""Fits predictors to labelled rows.

A `TrainingSet` holds one target's labels. `learners` is the way in: it fits the trend, which is the user's linear or
single-index model, and then any flexible model or regressor. Each fit is a `PredictorFit`: a `Predictor`, and a
prediction of each label that was made without that label.
"""
