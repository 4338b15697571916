"""Which columns of two files hold the same thing, whatever their headers, and how they spell it."""
