"""What the pictures and the report say of an estimate, as data that JSON can hold.

Each function takes the estimate of one number, unless it says otherwise.
"""
