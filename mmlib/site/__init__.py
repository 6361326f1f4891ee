"""The book as a web site, built by Sphinx. ``build`` has the two entry points."""
