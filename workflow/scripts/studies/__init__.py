"""Code that only the studies need: settings, test cases, comparisons, tables and figures.

The ground truth lives here, out of the library's reach. Rules and scripts import this package under
different names, so its internal imports are relative.
"""
