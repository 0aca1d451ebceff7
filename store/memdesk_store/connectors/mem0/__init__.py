"""mem0's calls, each as one operation: its arguments and its shapes, under this store's rules."""
