{{ config(materialized='table') }}
select item, sum(amount) as amount from {{ ref('paid') }} group by item
