"""A package, so that no installed package of the same name is imported in its place."""
