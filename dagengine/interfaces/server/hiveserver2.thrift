// The part of HiveServer2's interface that dagengine serves and calls. On the wire only field ids, types and the names
// of calls count, so calls that take or give the same fields share a struct. Enumerations are i32: see protocol.py.

struct Status { 1: i32 code, 2: list<string> messages, 3: string sql_state, 4: i32 error_code, 5: string error }
struct Identifier { 1: binary guid, 2: binary secret }
struct SessionHandle { 1: Identifier id }
struct OperationHandle { 1: Identifier id, 2: i32 kind, 3: bool has_rows }

struct Qualifier { 1: i32 number }
struct Qualifiers { 1: map<string, Qualifier> by_name }
struct PrimitiveType { 1: i32 id, 2: Qualifiers qualifiers }
struct TypeEntry { 1: PrimitiveType primitive }
struct Type { 1: list<TypeEntry> entries }
struct ColumnDescription { 1: string name, 2: Type type, 3: i32 position, 4: string comment }
struct Schema { 1: list<ColumnDescription> columns }

// The server writes these itself, from arrays: see columns.py.
struct Booleans { 1: list<bool> values, 2: binary nulls }
struct Bytes { 1: list<byte> values, 2: binary nulls }
struct Shorts { 1: list<i16> values, 2: binary nulls }
struct Integers { 1: list<i32> values, 2: binary nulls }
struct Longs { 1: list<i64> values, 2: binary nulls }
struct Doubles { 1: list<double> values, 2: binary nulls }
struct Blobs { 1: list<binary> values, 2: binary nulls }
struct Column {
  1: Booleans booleans, 2: Bytes bytes, 3: Shorts shorts, 4: Integers integers, 5: Longs longs, 6: Doubles doubles,
  7: Blobs strings, 8: Blobs blobs
}
struct RowSet { 1: i64 start, 3: list<Column> columns }

struct Progress {
  1: list<string> header, 2: list<list<string>> rows, 3: double fraction, 4: i32 state, 5: string footer, 6: i64 started
}
struct InfoValue { 1: string text, 6: i64 length }

struct OpenRequest { 1: i32 protocol, 2: string user, 3: string password, 4: map<string, string> configuration }
struct SessionRequest { 1: SessionHandle session }
struct InfoRequest { 1: SessionHandle session, 2: i32 kind }
struct ExecuteRequest {
  1: SessionHandle session, 2: string statement, 3: map<string, string> settings, 4: bool in_background, 5: i64 timeout
}
struct SearchRequest { 1: SessionHandle session, 3: string database, 4: string name }
struct TablesRequest { 1: SessionHandle session, 3: string database, 4: string name, 5: list<string> kinds }
struct ColumnsRequest { 1: SessionHandle session, 3: string database, 4: string name, 5: string column }
struct ReferencesRequest {
  1: SessionHandle session, 3: string parent_database, 4: string parent, 6: string database, 7: string name
}
struct OperationRequest { 1: OperationHandle operation, 2: bool with_progress }
struct FetchRequest { 1: OperationHandle operation, 2: i32 orientation, 3: i64 rows, 4: i16 kind }

struct Reply { 1: Status status }
struct OpenReply { 1: Status status, 2: i32 protocol, 3: SessionHandle session, 4: map<string, string> configuration }
struct InfoReply { 1: Status status, 2: InfoValue value }
struct OperationReply { 1: Status status, 2: OperationHandle operation }
struct StateReply {
  1: Status status, 2: i32 state, 3: string sql_state, 4: i32 error_code, 5: string error, 7: i64 started, 8: i64 ended,
  9: bool has_rows, 10: Progress progress
}
struct SchemaReply { 1: Status status, 2: Schema schema }
struct FetchReply { 1: Status status, 2: bool has_more, 3: RowSet rows }
struct QueryIdReply { 1: string id }

service HiveServer2 {
  OpenReply OpenSession(1: OpenRequest request)
  Reply CloseSession(1: SessionRequest request)
  Reply SetClientInfo(1: SessionRequest request)
  InfoReply GetInfo(1: InfoRequest request)
  OperationReply ExecuteStatement(1: ExecuteRequest request)
  OperationReply GetTypeInfo(1: SessionRequest request)
  OperationReply GetCatalogs(1: SessionRequest request)
  OperationReply GetSchemas(1: SearchRequest request)
  OperationReply GetTables(1: TablesRequest request)
  OperationReply GetTableTypes(1: SessionRequest request)
  OperationReply GetColumns(1: ColumnsRequest request)
  OperationReply GetFunctions(1: SearchRequest request)
  OperationReply GetPrimaryKeys(1: SearchRequest request)
  OperationReply GetCrossReference(1: ReferencesRequest request)
  StateReply GetOperationStatus(1: OperationRequest request)
  Reply CancelOperation(1: OperationRequest request)
  Reply CloseOperation(1: OperationRequest request)
  SchemaReply GetResultSetMetadata(1: OperationRequest request)
  FetchReply FetchResults(1: FetchRequest request)
  QueryIdReply GetQueryId(1: OperationRequest request)
}
