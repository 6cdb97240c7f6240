"""Answers on a large document from the few statements that each answer needs.

An excerpt of those statements goes through the same readers and features as a small document.
"""
