SELECT n_name, count(*) AS buyers, max(spent) AS most
FROM (SELECT o_custkey, sum(o_totalprice) AS spent FROM orders GROUP BY o_custkey) s
JOIN customer ON o_custkey = c_custkey
JOIN nation ON c_nationkey = n_nationkey
GROUP BY n_name;
