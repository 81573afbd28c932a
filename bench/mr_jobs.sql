-- Queries for bench/mr_jobs.py. The line before each has the jobs that Hive 2.3.9 plans for it, with map joins and
-- without. `--record` writes those lines.

-- jobs: 0 0
SELECT * FROM sales;
-- jobs: 0 0
SELECT id, amount * 2 FROM sales WHERE amount > 10 LIMIT 5;
-- jobs: 1 1
SELECT count(*), sum(amount) FROM sales;
-- jobs: 1 1
SELECT store, sum(amount) FROM sales GROUP BY store;
-- jobs: 1 1
SELECT store, avg(amount) FROM sales GROUP BY store HAVING count(*) > 2;
-- jobs: 1 1
SELECT DISTINCT store, item FROM sales;
-- jobs: 1 1
SELECT id, amount FROM sales ORDER BY amount DESC LIMIT 3;
-- jobs: 2 2
SELECT store, sum(amount) total FROM sales GROUP BY store ORDER BY total;
-- jobs: 2 2
SELECT store, sum(amount) FROM sales GROUP BY store ORDER BY store;
-- jobs: 2 2
SELECT store, item, count(*) FROM sales GROUP BY store, item ORDER BY store, item LIMIT 4;
-- jobs: 1 1
SELECT store, count(*) FROM sales GROUP BY store LIMIT 2;
-- jobs: 1 1
SELECT count(DISTINCT item) FROM sales;
-- jobs: 1 1
SELECT store, count(DISTINCT item) FROM sales GROUP BY store;
-- jobs: 1 1
SELECT store, count(DISTINCT item), sum(amount) FROM sales GROUP BY store;
-- jobs: 1 1
SELECT store, count(DISTINCT item), count(DISTINCT customer) FROM sales GROUP BY store;
-- jobs: 2 2
SELECT store, count(DISTINCT item) n FROM sales GROUP BY store ORDER BY n DESC;
-- jobs: 1 1
SELECT store, item, sum(amount) FROM sales GROUP BY store, item WITH ROLLUP;
-- jobs: 1 1
SELECT store, item, count(*) FROM sales GROUP BY store, item WITH CUBE;
-- jobs: 1 1
SELECT store, item, max(amount) FROM sales GROUP BY store, item GROUPING SETS (store, item);
-- jobs: 2 2
SELECT store, item, sum(amount) total FROM sales GROUP BY store, item WITH ROLLUP ORDER BY total;
-- jobs: 1 1
SELECT store, collect_set(item), percentile(customer, 0.5) FROM sales GROUP BY store;
-- jobs: 2 2
SELECT max(total) FROM (SELECT store, sum(amount) total FROM sales GROUP BY store) t;
-- jobs: 2 2
SELECT n, count(*) FROM (SELECT customer, count(*) n FROM sales GROUP BY customer) t GROUP BY n;
-- jobs: 1 1
SELECT store, max(n) FROM (SELECT store, item, count(*) n FROM sales GROUP BY store, item) t GROUP BY store;
-- jobs: 2 2
SELECT count(*) FROM (SELECT DISTINCT customer FROM sales) t;
-- jobs: 1 1
SELECT * FROM sales DISTRIBUTE BY store SORT BY amount;
-- jobs: 1 1
SELECT * FROM sales CLUSTER BY store;
-- jobs: 2 2
SELECT id FROM sales SORT BY id LIMIT 3;
-- jobs: 1 1
SELECT store, count(*) FROM (SELECT * FROM sales DISTRIBUTE BY store) t GROUP BY store;
-- jobs: 2 2
SELECT store, count(*) FROM (SELECT * FROM sales LIMIT 10) t GROUP BY store;
-- jobs: 2 2
SELECT store, sum(amount) FROM (SELECT * FROM sales ORDER BY amount DESC LIMIT 10) t GROUP BY store;
-- jobs: 1 1
SELECT id, rank() OVER (PARTITION BY store ORDER BY amount) FROM sales;
-- jobs: 2 2
SELECT id, sum(amount) OVER (PARTITION BY store), sum(amount) OVER (PARTITION BY item) FROM sales;
-- jobs: 1 1
SELECT id, lag(amount) OVER w, row_number() OVER w FROM sales WINDOW w AS (PARTITION BY store ORDER BY id);
-- jobs: 2 2
SELECT id, rank() OVER (PARTITION BY store ORDER BY amount), rank() OVER (PARTITION BY store ORDER BY day) FROM sales;
-- jobs: 1 1
SELECT id, row_number() OVER (ORDER BY amount) FROM sales;
-- jobs: 2 2
SELECT * FROM (SELECT id, store, row_number() OVER (PARTITION BY store ORDER BY amount) n FROM sales) t WHERE n <= 2 ORDER BY id;
-- jobs: 2 2
SELECT store, item, rank() OVER (PARTITION BY store ORDER BY sum(amount)) FROM sales GROUP BY store, item;
-- jobs: 2 2
SELECT store, sum(amount) / sum(sum(amount)) OVER () FROM sales GROUP BY store;
-- jobs: 1 1
SELECT word, count(*) FROM items LATERAL VIEW explode(split(name, ' ')) w AS word GROUP BY word;
-- jobs: 1 1
SELECT s.id, i.name FROM sales s JOIN items i ON s.item = i.id;
-- jobs: 1 1
SELECT s.id, i.name FROM sales s LEFT JOIN items i ON s.item = i.id;
-- jobs: 1 1
SELECT s.id, i.name FROM sales s RIGHT JOIN items i ON s.item = i.id;
-- jobs: 1 1
SELECT s.id, i.name FROM sales s FULL JOIN items i ON s.item = i.id;
-- jobs: 1 1
SELECT s.id FROM sales s LEFT SEMI JOIN refunds r ON s.id = r.sale;
-- jobs: 1 1
SELECT s.id FROM sales s LEFT JOIN refunds r ON s.id = r.sale WHERE r.sale IS NULL;
-- jobs: 1 1
SELECT t.city, i.name FROM stores t CROSS JOIN items i;
-- jobs: 1 1
SELECT a.id, b.id FROM sales a JOIN sales b ON a.customer = b.customer WHERE a.id < b.id;
-- jobs: 1 2
SELECT s.id, i.name FROM sales s JOIN items i ON s.item = i.id ORDER BY i.name LIMIT 5;
-- jobs: 1 2
SELECT count(*) FROM sales s JOIN items i ON s.item = i.id;
-- jobs: 1 2
SELECT i.kind, sum(s.amount) FROM sales s JOIN items i ON s.item = i.id GROUP BY i.kind;
-- jobs: 1 2
SELECT s.item, sum(s.amount) FROM sales s JOIN items i ON s.item = i.id GROUP BY s.item;
-- jobs: 2 3
SELECT i.kind, count(DISTINCT s.customer) n FROM sales s JOIN items i ON s.item = i.id GROUP BY i.kind ORDER BY n;
-- jobs: 1 2
SELECT c.name, count(s.id) FROM customers c LEFT JOIN sales s ON c.id = s.customer GROUP BY c.name;
-- jobs: 1 1
SELECT s.id, r.reason, d.days FROM sales s JOIN refunds r ON s.id = r.sale JOIN deliveries d ON s.id = d.sale;
-- jobs: 1 1
SELECT s.id, r.reason, d.days FROM sales s LEFT JOIN refunds r ON s.id = r.sale LEFT JOIN deliveries d ON s.id = d.sale;
-- jobs: 1 1
SELECT s.id, r.reason, d.days FROM sales s JOIN refunds r ON s.id = r.sale JOIN deliveries d ON r.sale = d.sale;
-- jobs: 1 1
SELECT s.id, r.reason, d.days FROM sales s FULL JOIN refunds r ON s.id = r.sale FULL JOIN deliveries d ON s.id = d.sale;
-- jobs: 1 2
SELECT s.id, i.name, t.city FROM sales s JOIN items i ON s.item = i.id JOIN stores t ON s.store = t.id;
-- jobs: 1 2
SELECT s.id, i.name, r.reason, d.days FROM sales s JOIN refunds r ON s.id = r.sale JOIN items i ON s.item = i.id JOIN deliveries d ON s.id = d.sale;
-- jobs: 2 5
SELECT t.city, i.kind, sum(s.amount) total FROM sales s JOIN items i ON s.item = i.id JOIN stores t ON s.store = t.id JOIN customers c ON s.customer = c.id WHERE c.city <> t.city GROUP BY t.city, i.kind ORDER BY total DESC LIMIT 10;
-- jobs: 1 2
SELECT s.id, c.name FROM sales s JOIN stores t ON s.store = t.id JOIN customers c ON s.customer = c.id AND t.city = c.city;
-- jobs: 1 3
SELECT t.city, i.kind, sum(s.amount) FROM sales s JOIN items i ON s.item = i.id JOIN stores t ON s.store = t.id GROUP BY t.city, i.kind WITH ROLLUP;
-- jobs: 1 2
SELECT s.id, rank() OVER (PARTITION BY i.kind ORDER BY s.amount) FROM sales s JOIN items i ON s.item = i.id;
-- jobs: 2 2
SELECT t.city, g.total FROM (SELECT store, sum(amount) total FROM sales GROUP BY store) g JOIN stores t ON g.store = t.id;
-- jobs: 3 3
SELECT a.sale, a.n, b.n FROM (SELECT sale, count(*) n FROM refunds GROUP BY sale) a JOIN (SELECT sale, count(*) n FROM deliveries GROUP BY sale) b ON a.sale = b.sale;
-- jobs: 2 3
SELECT t.city, sum(g.total) FROM (SELECT store, sum(amount) total FROM sales GROUP BY store) g JOIN stores t ON g.store = t.id GROUP BY t.city;
-- jobs: 2 2
SELECT s.id, s.amount / g.total FROM sales s CROSS JOIN (SELECT sum(amount) total FROM sales) g;
-- jobs: 1 1
SELECT s.id, i.name FROM sales s JOIN (SELECT id, name FROM items WHERE kind = 'kind 1') i ON s.item = i.id;
-- jobs: 1 1
SELECT id FROM sales WHERE item IN (SELECT id FROM items WHERE kind = 'kind 1');
-- jobs: 1 1
SELECT id FROM sales s WHERE EXISTS (SELECT 1 FROM refunds r WHERE r.sale = s.id);
-- jobs: 1 1
SELECT id FROM sales s WHERE NOT EXISTS (SELECT 1 FROM refunds r WHERE r.sale = s.id);
-- jobs: 3 3
SELECT id FROM sales WHERE id NOT IN (SELECT sale FROM refunds);
-- jobs: 2 2
SELECT id FROM customers WHERE id IN (SELECT customer FROM sales GROUP BY customer HAVING sum(amount) > 50);
-- jobs: 3 3
WITH totals AS (SELECT store, sum(amount) total FROM sales GROUP BY store) SELECT a.store, b.store FROM totals a JOIN totals b ON a.total = b.total;
-- jobs: 1 1
SELECT sale FROM refunds UNION ALL SELECT sale FROM deliveries;
-- jobs: 1 1
SELECT sale FROM refunds UNION SELECT sale FROM deliveries;
-- jobs: 1 1
SELECT sale, count(*) FROM (SELECT sale FROM refunds UNION ALL SELECT sale FROM deliveries) u GROUP BY sale;
-- jobs: 3 3
SELECT store, count(*) FROM sales GROUP BY store UNION ALL SELECT item, count(*) FROM sales GROUP BY item;
-- jobs: 2 2
SELECT * FROM (SELECT store k, count(*) n FROM sales GROUP BY store UNION ALL SELECT id k, 0L n FROM stores) u ORDER BY n;
-- jobs: 1 1
SELECT s.amount FROM (SELECT sale FROM refunds UNION ALL SELECT sale FROM deliveries) u JOIN sales s ON u.sale = s.id;
-- jobs: 1 1
INSERT OVERWRITE TABLE totals SELECT id, amount FROM sales WHERE amount > 5;
-- jobs: 1 1
INSERT OVERWRITE TABLE totals SELECT store, sum(amount) FROM sales GROUP BY store;
-- jobs: 1 1
INSERT INTO totals SELECT id, amount FROM sales LIMIT 5;
-- jobs: 1 1
INSERT INTO totals VALUES (1, 2);
-- jobs: 1 1
INSERT OVERWRITE TABLE totals SELECT t.id, s.amount FROM sales s JOIN stores t ON s.store = t.id;
-- jobs: 1 1
INSERT OVERWRITE TABLE daily PARTITION (day) SELECT store, sum(amount), day FROM sales GROUP BY store, day;
-- jobs: 1 1
INSERT OVERWRITE TABLE bucketed SELECT id, amount FROM sales;
-- jobs: 1 1
INSERT OVERWRITE TABLE bucketed SELECT store, sum(amount) FROM sales GROUP BY store;
-- jobs: 2 2
CREATE TABLE best AS SELECT item, sum(amount) total FROM sales GROUP BY item ORDER BY total DESC LIMIT 3;
-- jobs: 1 1
FROM sales INSERT OVERWRITE TABLE totals SELECT id, amount WHERE amount > 5 INSERT OVERWRITE TABLE daily PARTITION (day = 'x') SELECT id, amount WHERE amount <= 5;
-- jobs: 2 2
FROM sales INSERT OVERWRITE TABLE totals SELECT store, sum(amount) GROUP BY store INSERT OVERWRITE TABLE daily PARTITION (day = 'x') SELECT item, sum(amount) GROUP BY item;
-- jobs: 1 1
SELECT id, amount FROM sales ORDER BY amount;
-- jobs: 2 2
SELECT s.id FROM sales s JOIN (SELECT store, max(amount) most FROM sales GROUP BY store) g ON s.store = g.store WHERE s.amount = g.most;
-- jobs: 0 0
SELECT 1 + 1;
-- jobs: 0 0
SELECT word FROM items LATERAL VIEW explode(split(name, ' ')) w AS word;
-- jobs: 0 0
SELECT * FROM (SELECT id, amount + 1 a FROM sales) t WHERE a > 3;
-- jobs: 2 2
SELECT item, max(n) FROM (SELECT store, item, count(*) n FROM sales GROUP BY store, item) t GROUP BY item;
-- jobs: 1 1
SELECT store, count(*) FROM (SELECT DISTINCT store, customer FROM sales) t GROUP BY store;
-- jobs: 2 2
SELECT store, n, rank() OVER (PARTITION BY store ORDER BY n) FROM (SELECT store, count(*) n FROM sales GROUP BY store) t;
-- jobs: 2 2
SELECT store, max(n) FROM (SELECT store, row_number() OVER (PARTITION BY store ORDER BY id) n FROM sales) t GROUP BY store;
-- jobs: 1 1
SELECT store, item, count(*) FROM (SELECT * FROM sales DISTRIBUTE BY store) t GROUP BY store, item;
-- jobs: 1 1
SELECT store, collect_list(id) FROM (SELECT store, id FROM sales DISTRIBUTE BY store SORT BY store, id) t GROUP BY store;
-- jobs: 2 2
SELECT count(*) n FROM sales ORDER BY n;
-- jobs: 1 1
SELECT store, count(DISTINCT item) FROM sales GROUP BY store WITH ROLLUP;
-- jobs: 1 1
SELECT sum(DISTINCT amount), avg(DISTINCT amount), count(*) FROM sales WHERE store > 1;
-- jobs: 2 2
SELECT day, sum(CASE WHEN store = 1 THEN amount END) FROM sales GROUP BY day HAVING sum(amount) > 3 ORDER BY day LIMIT 3;
-- jobs: 1 3
SELECT c.city, count(DISTINCT s.item) FROM customers c JOIN sales s ON c.id = s.customer LEFT JOIN refunds r ON r.sale = s.id WHERE r.reason IS NULL GROUP BY c.city;
-- jobs: 3 3
SELECT t.city, count(g.n) FROM stores t LEFT JOIN (SELECT store, count(*) n FROM sales GROUP BY store) g ON t.id = g.store GROUP BY t.city;
-- jobs: 4 4
SELECT a.sale, a.n + b.n total FROM (SELECT sale, count(*) n FROM refunds GROUP BY sale) a JOIN (SELECT sale, count(*) n FROM deliveries GROUP BY sale) b ON a.sale = b.sale ORDER BY total;
-- jobs: 2 3
SELECT i.name, t.city, g.n FROM (SELECT item, store, count(*) n FROM sales GROUP BY item, store) g JOIN items i ON g.item = i.id JOIN stores t ON g.store = t.id;
-- jobs: 3 3
SELECT s.id, i.name FROM sales s JOIN items i ON s.item = i.id JOIN (SELECT customer, count(*) n FROM sales GROUP BY customer) g ON g.customer = s.customer WHERE g.n > 3;
-- jobs: 1 3
SELECT i.kind, count(*) FROM sales s, items i, stores t WHERE s.item = i.id AND s.store = t.id AND t.city = 'city 1' GROUP BY i.kind;
-- jobs: 1 1
SELECT s.id FROM sales s JOIN refunds r ON s.id = r.sale LEFT JOIN deliveries d ON s.id = d.sale WHERE d.days IS NULL;
-- jobs: 1 1
SELECT s.id, d.days FROM sales s LEFT JOIN refunds r ON s.id = r.sale LEFT JOIN deliveries d ON r.sale = d.sale;
-- jobs: 1 1
SELECT a.id FROM sales a JOIN sales b ON a.store = b.store AND a.item = b.item JOIN sales c ON a.store = c.store AND a.item = c.item;
-- jobs: 2 2
SELECT coalesce(r.sale, d.sale), count(*) FROM refunds r FULL JOIN deliveries d ON r.sale = d.sale GROUP BY coalesce(r.sale, d.sale);
-- jobs: 2 2
SELECT s.id, i.name FROM sales s FULL JOIN refunds r ON s.id = r.sale JOIN items i ON s.item = i.id;
-- jobs: 2 3
SELECT DISTINCT i.kind FROM items i JOIN sales s ON i.id = s.item ORDER BY kind;
-- jobs: 1 2
SELECT store, count(*) FROM sales WHERE customer IN (SELECT id FROM customers WHERE city = 'city 1') GROUP BY store;
-- jobs: 2 2
SELECT store, sum(amount) FROM sales GROUP BY store HAVING store IN (SELECT id FROM stores);
-- jobs: 2 2
SELECT c.name, t.amount FROM (SELECT customer, amount, row_number() OVER (PARTITION BY customer ORDER BY amount DESC) n FROM sales) t JOIN customers c ON c.id = t.customer WHERE t.n = 1;
-- jobs: 2 2
SELECT i.name FROM (SELECT item, amount FROM sales ORDER BY amount DESC LIMIT 5) t JOIN items i ON t.item = i.id;
-- jobs: 1 3
SELECT s.id FROM sales s JOIN items i ON s.item = i.id UNION ALL SELECT s.id FROM sales s JOIN stores t ON s.store = t.id;
-- jobs: 3 3
SELECT k, sum(n) FROM (SELECT store k, count(*) n FROM sales GROUP BY store UNION ALL SELECT days k, count(*) n FROM deliveries GROUP BY days) u GROUP BY k;
-- jobs: 4 4
SELECT count(*) FROM refunds UNION ALL SELECT count(*) FROM deliveries UNION ALL SELECT count(*) FROM sales;
-- jobs: 1 1
SELECT s.id, i.name FROM sales s JOIN items i ON s.item = i.id LIMIT 3;
-- jobs: 2 2
INSERT OVERWRITE TABLE totals SELECT store, sum(amount) FROM sales GROUP BY store LIMIT 2;
-- jobs: 1 2
INSERT OVERWRITE TABLE daily PARTITION (day) SELECT s.id, s.amount, i.kind FROM sales s JOIN items i ON s.item = i.id DISTRIBUTE BY kind;
-- jobs: 1 1
FROM (SELECT s.id, s.amount FROM sales s JOIN items i ON s.item = i.id) j INSERT OVERWRITE TABLE totals SELECT id, amount INSERT OVERWRITE TABLE daily PARTITION (day = 'x') SELECT id, amount WHERE amount > 2;
-- jobs: 1 1
FROM sales INSERT OVERWRITE TABLE totals SELECT id, amount INSERT OVERWRITE TABLE daily PARTITION (day = 'x') SELECT item, sum(amount) GROUP BY item;
-- jobs: 1 1
SELECT TRANSFORM (store, id) USING 'cat' AS (a, b) FROM (SELECT store, id FROM sales CLUSTER BY store) t;
