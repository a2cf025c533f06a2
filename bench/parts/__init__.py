"""The benchmark's parts. Each has a function that takes a Runner and a Results."""
