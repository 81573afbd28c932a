SELECT o_orderstatus, sum(o_totalprice) FROM orders WHERE o_totalprice > 1000 GROUP BY o_orderstatus;
