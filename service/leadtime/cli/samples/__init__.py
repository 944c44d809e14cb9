"""Generated data for `leadtime sample`, `leadtime demo` and the examples in the docs."""
