"""The compiled half of each kind of parameter. All but `cells` are imported only to compile."""
