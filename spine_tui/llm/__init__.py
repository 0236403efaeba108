"""Language models, behind one interface. It may import `process` and all below it."""
