# The softrnic command's tests.
