"""Looking through a dataset and labelling it, without Qt."""
