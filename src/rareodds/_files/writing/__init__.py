"""Writing tables and other files, without ever leaving half of one."""
