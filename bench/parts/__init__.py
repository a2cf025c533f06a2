"""The benchmark's parts. Each has a function that takes a Rig and a Sheet."""
