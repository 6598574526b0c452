"""The methods, each a short recipe over the other packages."""
