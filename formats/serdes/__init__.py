"""Row SerDes: the records of a text file or SequenceFile to rows, and back."""
