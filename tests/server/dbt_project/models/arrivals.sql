{{ config(materialized='incremental') }}
select id, {{ 2 if is_incremental() else 1 }} as batch from {{ ref('sales') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
