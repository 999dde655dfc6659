"""`alert`: reaching a person when nobody is at the terminal."""
