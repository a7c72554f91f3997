"""The scikit-learn classes: each validates, calls the numerical layer, and stores."""
