"""`nanet scan`: one setting over a range, on one burst or many."""
