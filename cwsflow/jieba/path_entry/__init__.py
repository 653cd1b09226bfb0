"""The directory that `install_as_jieba` puts on `sys.path`, which worker processes inherit."""
