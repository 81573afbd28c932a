-- The statements that made version_1/. Never make it again: it stands for the warehouses that users already have.
SET hive.exec.dynamic.partition.mode=nonstrict;
CREATE DATABASE shop COMMENT 'A shop' WITH DBPROPERTIES ('team'='sales');
CREATE TABLE shop.orders (id INT NOT NULL, price DECIMAL(7,2) DEFAULT CAST(1.5 AS DECIMAL(7,2)) COMMENT 'net', code CHAR(3), note VARCHAR(9))
  PARTITIONED BY (band STRING) CLUSTERED BY (id) SORTED BY (id DESC) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('origin'='till');
INSERT INTO shop.orders PARTITION (band) VALUES (1, 9.99, 'abc', 'first', 'AC/DC'), (2, 0.5, 'def', NULL, NULL);
CREATE TABLE nested (a ARRAY<INT>, m MAP<STRING,DATE>, s STRUCT<x:TIMESTAMP>, u UNIONTYPE<INT,STRING>, k STRING)
  SKEWED BY (k) ON ('a') ROW FORMAT DELIMITED FIELDS TERMINATED BY '|';
INSERT INTO nested SELECT array(1, 2), map('d', DATE '2024-01-31'), named_struct('x', TIMESTAMP '2024-01-31 01:02:03'), create_union(0, 7, 'x'), 'a';
CREATE EXTERNAL TABLE lines (line STRING);
INSERT INTO lines VALUES ('kept');
CREATE VIEW cheap AS SELECT id FROM shop.orders WHERE price < 1;
