"""Experiments on what the specification leaves to the driver. They observe; `model/profile` concludes.

Some look at memory at moments when the specification gives that no meaning, so none of them may judge a driver.
"""
