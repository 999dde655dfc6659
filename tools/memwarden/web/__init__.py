"""`serve`: the review page and its JSON API."""
