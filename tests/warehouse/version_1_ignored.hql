-- The statements that made version_1_ignored/ with release 0.1.0, which ignored these properties. Never make it again.
CREATE TABLE latin (s STRING) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
  WITH SERDEPROPERTIES ('serialization.encoding'='ISO-8859-1') STORED AS SEQUENCEFILE;
INSERT INTO latin VALUES ('été');
CREATE TABLE mixed (s STRING) PARTITIONED BY (p STRING) TBLPROPERTIES ('serialization.encoding'='ISO-8859-1', 'skip.header.line.count'='1');
INSERT INTO mixed PARTITION (p='text') VALUES ('header'), ('été');
ALTER TABLE mixed SET FILEFORMAT SEQUENCEFILE;
INSERT INTO mixed PARTITION (p='sequence') VALUES ('déjà');
CREATE TABLE headed (n INT) STORED AS ORC TBLPROPERTIES ('skip.header.line.count'='1', 'skip.footer.line.count'='1', 'storage_handler'='none');
INSERT INTO headed VALUES (1), (2);
CREATE TABLE delimited (s STRING) TBLPROPERTIES ('textinputformat.record.delimiter'=';', 'line.delim'='|', 'mapred.linerecordreader.maxlength'='2');
INSERT INTO delimited VALUES ('a;b'), ('c');
CREATE TABLE scattered (s STRING) PARTITIONED BY (p INT);
ALTER TABLE scattered ADD PARTITION (p=1) LOCATION '${hiveconf:hive.metastore.warehouse.dir}/delimited';
