SET SESSION group_concat_max_len = 1000000;
SELECT CONCAT_WS(' | ',
  CONCAT(IF(t.table_type = 'VIEW', 'view ', 'table '), t.table_name),
  CONCAT('about ', t.table_rows, ' rows'),
  NULLIF(NULLIF(t.table_comment, ''), 'VIEW'),
  (SELECT GROUP_CONCAT(CONCAT_WS(' ', column_name, column_type, IF(is_nullable = 'NO', 'not null', NULL), CONCAT('(', NULLIF(column_comment, ''), ')'))
      ORDER BY ordinal_position SEPARATOR ', ')
    FROM information_schema.columns c WHERE c.table_schema = DATABASE() AND c.table_name = t.table_name),
  (SELECT GROUP_CONCAT(CONCAT(column_name, ' references ', referenced_table_name, '(', referenced_column_name, ')') SEPARATOR ', ')
    FROM information_schema.key_column_usage k WHERE k.table_schema = DATABASE() AND k.table_name = t.table_name AND referenced_table_name IS NOT NULL),
  CONCAT('indexes: ', i.listed))
FROM information_schema.tables t
LEFT JOIN (
  SELECT table_name, GROUP_CONCAT(described SEPARATOR ', ') AS listed FROM (
    SELECT table_name, CONCAT(IF(index_name = 'PRIMARY', 'primary key ', IF(MAX(non_unique), '', 'unique ')), '(', GROUP_CONCAT(column_name ORDER BY seq_in_index), ')') AS described
    FROM information_schema.statistics WHERE table_schema = DATABASE() GROUP BY table_name, index_name) each_index
  GROUP BY table_name) i ON i.table_name = t.table_name
WHERE t.table_schema = DATABASE()
ORDER BY t.table_name;
