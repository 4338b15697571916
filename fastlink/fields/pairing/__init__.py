"""Which columns of two files hold the same thing, whatever their headers and spelling."""
