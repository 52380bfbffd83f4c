"""What is asked of a method, and how its answers are measured: one class a task.

This file imports nothing, since it joins the cache key of every fold along with `matching`.
"""
