"""LightGBM's trees: growing them, holding them as arrays, and adding them up.

These words are used for the parts of a tree:

split
    A test on one matrix column, which sends a row to its left or its right child.
leaf
    An end of the tree. It holds the value that the tree gives to the rows which reach it.
node
    A split or a leaf. A node's number is a split's position, or ``~position`` for a leaf, so that
    leaves are negative.
depth
    The number of splits above a node. The root is at depth 0.
piece
    A connected part of a tree, with so few leaves that a byte can number them.
"""
