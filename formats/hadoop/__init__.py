"""Hadoop's own containers, SequenceFile and RCFile, and the binary values that Hive puts in them."""
