"""What is done with a plan: it is previewed, applied or proposed."""
