-- A database of schema 2, as the commit that introduced it wrote it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('2');
CREATE TABLE cards (
	channel VARCHAR NOT NULL, 
	ts VARCHAR NOT NULL, 
	thread_ts VARCHAR NOT NULL, 
	request_id VARCHAR NOT NULL, 
	lineage VARCHAR NOT NULL, 
	target VARCHAR NOT NULL, 
	PRIMARY KEY (channel, ts), 
	FOREIGN KEY(request_id) REFERENCES requests (id)
);
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000100','1800000000.000100','req_cfdrt332q3msvhdv','req_cfdrt332q3msvhdv','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000400','1800000000.000400','req_cfdrt339lopm51om','req_cfdrt339lopm51om','C0APPROVALS');
CREATE TABLE contents (
	request_id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (request_id, digest), 
	FOREIGN KEY(request_id) REFERENCES requests (id)
);
INSERT INTO "contents" VALUES('req_cfdrt332q3msvhdv','29b3f1ddb3d9acfd1498f744f56ad1b52d2cdbbcf70ac730e8feadb6380bfe4f','{"caller":"shop","policy":"default","title":"Half approved","kind":"approval","reason":"","details":"","args":{"n":1},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfdrt339lopm51om','5d04a1b96feef160948f37bcb147e6bd1b3439924bc881734a0c19b1fe68834b','{"caller":"shop","policy":"default","title":"Rejected","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":"U0CAL","revises":null,"workflow_id":null,"packet_id":null,"metadata":{},"triggers":[]}');
CREATE TABLE events (
	id INTEGER NOT NULL, 
	chain VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	type VARCHAR NOT NULL, 
	payload TEXT, 
	payload_hash VARCHAR NOT NULL, 
	hash VARCHAR NOT NULL, 
	seal INTEGER, 
	PRIMARY KEY (id), 
	CONSTRAINT events_by_chain UNIQUE (chain, seq)
);
INSERT INTO "events" VALUES(1,'lone_2aaeaed4930e179fd364',1,1800000000.0,'token_created','{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"743e4b385868","name":"shop","person":null,"policies":"default"}','dbaad9d8cb524fb80d36c92d93449fd0df5303e2b01100d0c371e4926e06cc91','3c0b67cdd90c324d06791c4a3f485458ed8b331b479b05ae470d513ffd350d0f',1);
INSERT INTO "events" VALUES(2,'req_cfdrt332q3msvhdv',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Half approved","kind":"approval","policy":"default","digest":"29b3f1ddb3d9acfd1498f744f56ad1b52d2cdbbcf70ac730e8feadb6380bfe4f","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','b962ad77c0ffc13a632a2be41d5f7c5bcdfbf5207f4ee6007070edc05dfdc5d9','90a34de0e2347663777e45534ef3a2ceb410c36a42ed999b150eae15aa0edce0',2);
INSERT INTO "events" VALUES(3,'req_cfdrt332q3msvhdv',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100"}','c9a4e7446454601a17fd86555f7e65e29c8ac8b1cee17c7723d50df1946f98f8','2b0e13730880debdfd97335cc1e7fbfda1dbf5320891e7161575862f41e4dc73',2);
INSERT INTO "events" VALUES(4,'req_cfdrt332q3msvhdv',3,1800000000.0,'voted','{"actor":{"type":"user","id":"U0ANA"},"surface":"slack","status":"pending","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0ANA","operator_role":"approver","decision":"approve","rationale":null,"digest":"29b3f1ddb3d9acfd1498f744f56ad1b52d2cdbbcf70ac730e8feadb6380bfe4f"}','864ac4ed6df460a87eea7c13d40d3e2948c2e2729213aecf14e115aa4ba076d9','ef7b3f62324eb3cbe7051bfd9232370a0b120508d44b3e4b54259b627584aa8e',2);
INSERT INTO "events" VALUES(5,'req_cfdrt339lopm51om',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Rejected","kind":"approval","policy":"default","digest":"5d04a1b96feef160948f37bcb147e6bd1b3439924bc881734a0c19b1fe68834b","triggers":[],"requested_by":"U0CAL","revises":null,"workflow_id":null,"packet_id":null}','c6e942c0b09297567d4ed04951441db89b761a22e3c5dfd65b38778b8263a688','f7e9b07a2059b3523075970ecd2b87bfaaf0976931628cf42ada875cc37516f5',2);
INSERT INTO "events" VALUES(6,'req_cfdrt339lopm51om',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400"}','785e645e2c139693170d1ea133476845bc33f961623d76bc9ce3570ddf1485b6','20bc053bc64ff4328a1bcbc495a22965604e3fd313713e3b88c518274019d850',2);
INSERT INTO "events" VALUES(7,'req_cfdrt339lopm51om',3,1800000000.0,'considered','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"pending","option":"reject"}','6999f8c158f935fa61cad185ea0cb8aff37a4bdd1a80911f4b8c8b5b6e17134a','e5a07c41e02eccf1af98ffd6933f9e167532afcde69eaf64392426a68f619444',2);
INSERT INTO "events" VALUES(8,'req_cfdrt339lopm51om',4,1800000000.0,'decided','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"rejected","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0BEN","operator_role":"approver","decision":"reject","rationale":"No","digest":"5d04a1b96feef160948f37bcb147e6bd1b3439924bc881734a0c19b1fe68834b"}','59292fc71d7756a7606c698ebfba5fd2206d37f6557991cde0c126945d67d0a3','823773b71b947d2dbdf1216786778cf5e2c0ad6c9da5d3b9beea846215ac08c1',2);
CREATE TABLE marks (
	name VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "marks" VALUES('heard',1800000000.0);
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	request_id VARCHAR NOT NULL, 
	lane VARCHAR NOT NULL, 
	rank INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	not_before DOUBLE NOT NULL, 
	failures INTEGER NOT NULL, 
	attempted_at DOUBLE, 
	FOREIGN KEY(request_id) REFERENCES requests (id)
);
CREATE TABLE replies (
	channel VARCHAR NOT NULL, 
	ts VARCHAR NOT NULL, 
	request_id VARCHAR NOT NULL, 
	edited_at DOUBLE NOT NULL, 
	PRIMARY KEY (channel, ts), 
	FOREIGN KEY(request_id) REFERENCES requests (id)
);
CREATE TABLE requests (
	id VARCHAR NOT NULL, 
	caller VARCHAR NOT NULL, 
	"key" VARCHAR, 
	policy VARCHAR NOT NULL, 
	requested_by VARCHAR, 
	status VARCHAR NOT NULL, 
	escalated INTEGER NOT NULL, 
	deadline DOUBLE, 
	due_at DOUBLE, 
	expires_at DOUBLE, 
	ended_at DOUBLE, 
	chain_length INTEGER NOT NULL, 
	chain_head VARCHAR NOT NULL, 
	state TEXT NOT NULL, kind VARCHAR DEFAULT 'approval' NOT NULL, action VARCHAR, assignees VARCHAR, votes VARCHAR, 
	PRIMARY KEY (id), 
	CONSTRAINT requests_by_key UNIQUE (caller, "key")
);
INSERT INTO "requests" VALUES('req_cfdrt332q3msvhdv','shop','half','default',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,3,'ef7b3f62324eb3cbe7051bfd9232370a0b120508d44b3e4b54259b627584aa8e','{"id":"req_cfdrt332q3msvhdv","caller":"shop","policy":"default","kind":"approval","digest":"29b3f1ddb3d9acfd1498f744f56ad1b52d2cdbbcf70ac730e8feadb6380bfe4f","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"half","fingerprint":"45752ba9062a746a91f4cbc28689b219a80774b2f3aa3af6c057bd17fa564a87","action":null,"own_options":[],"editable":false,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"revises":null,"lineage":"req_cfdrt332q3msvhdv","status":"pending","votes":["U0ANA"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100","thread_ts":"1800000000.000100"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,'U0ANA');
INSERT INTO "requests" VALUES('req_cfdrt339lopm51om','shop','auto:8e12766e725540d4a181a36980a5a12d','default','U0CAL','rejected',0,NULL,NULL,NULL,1800000000.0,4,'823773b71b947d2dbdf1216786778cf5e2c0ad6c9da5d3b9beea846215ac08c1','{"id":"req_cfdrt339lopm51om","caller":"shop","policy":"default","kind":"approval","digest":"5d04a1b96feef160948f37bcb147e6bd1b3439924bc881734a0c19b1fe68834b","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:8e12766e725540d4a181a36980a5a12d","fingerprint":"fededff38811c65670a2c883616dbaba04affceba537d0f22e08c7961a54452d","action":null,"own_options":[],"editable":false,"triggers":[],"requested_by":"U0CAL","workflow_id":null,"packet_id":null,"revises":null,"lineage":"req_cfdrt339lopm51om","status":"rejected","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":{"at":1800000000.0,"by":"U0BEN","choice":"reject","comment":"No","values":null},"valid_until":null,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":true,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400","thread_ts":"1800000000.000400"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,NULL);
CREATE TABLE seals (
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	hash VARCHAR NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "seals" VALUES(1,1800000000.0,'67577fb74f343aac47f60adf2d22eddb5c51fc0b21a930272b90e4798631e902');
INSERT INTO "seals" VALUES(2,1800000000.0,'77e79b8d219e0b4e1f5879fa9c37e24251ce3015174bd99e0c9b0366c8b24643');
CREATE TABLE summaries (
	target VARCHAR NOT NULL, 
	channel VARCHAR NOT NULL, 
	ts VARCHAR, 
	PRIMARY KEY (target)
);
CREATE TABLE tokens (
	hash VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	person VARCHAR, 
	policies VARCHAR, 
	requested_by VARCHAR, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	revoked_at DOUBLE, 
	PRIMARY KEY (hash)
);
INSERT INTO "tokens" VALUES('743e4b385868878945d2b94e157cf232699b2a3a00def7ee447932c63f2dd551','shop',NULL,'default',NULL,1800000000.0,NULL,NULL);
CREATE INDEX events_by_seal ON events (seal, id);
CREATE INDEX requests_by_caller ON requests (caller, id);
CREATE INDEX requests_due ON requests (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX requests_expiring ON requests (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX requests_open ON requests (id) WHERE ended_at IS NULL;
CREATE INDEX cards_by_lineage ON cards (lineage, target);
CREATE INDEX cards_by_thread ON cards (channel, thread_ts);
CREATE INDEX outbox_by_lane ON outbox (lane, rank, id);
CREATE INDEX outbox_by_request ON outbox (request_id);
CREATE INDEX requests_by_action ON requests (action, id) WHERE action IS NOT NULL;
CREATE INDEX requests_ended ON requests (policy, ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX requests_by_requester ON requests (requested_by, ended_at) WHERE requested_by IS NOT NULL;
CREATE INDEX requests_assigned ON requests (ended_at) WHERE assignees IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',5);
COMMIT;
