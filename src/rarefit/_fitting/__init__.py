"""The steps that both estimators take: sampling, folds, solving, calibration, thresholds."""
