-- A database of schema 1, as the commit that introduced it wrote it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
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
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000100','1800000000.000100','req_cfdrcvnp70pl756n','req_cfdrcvnp70pl756n','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000400','1800000000.000400','req_cfdrcvnvlgpl5d5a','req_cfdrcvnvlgpl5d5a','C0APPROVALS');
CREATE TABLE contents (
	request_id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (request_id, digest), 
	FOREIGN KEY(request_id) REFERENCES requests (id)
);
INSERT INTO "contents" VALUES('req_cfdrcvnp70pl756n','dc37e1f2aa16b961a3d0e42aab344bf4469b431c97cf9813e4a67c572d868812','{"caller":"shop","policy":"default","title":"Half approved","kind":"approval","reason":"","details":"","args":{"n":1},"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"metadata":{}}');
INSERT INTO "contents" VALUES('req_cfdrcvnvlgpl5d5a','66142f5eb0c4fb88ceab3a4026e3d4c13520e2b5e807df4f663b4ded8212c94e','{"caller":"shop","policy":"default","title":"Rejected","kind":"approval","reason":"","details":"","args":{},"links":[],"requested_by":"U0CAL","revises":null,"workflow_id":null,"packet_id":null,"metadata":{}}');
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
INSERT INTO "events" VALUES(1,'lone_d565697cd37b5f643934',1,1800000000.0,'token_created','{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"2d25717f0c7d","name":"shop","person":null,"policies":"default"}','66ef0f98a464d1b43576602b651f574c3c487b97f1fbd782da8fd25bc0eca78e','8d193e7f0ec5fc6a9fb5994b5b90379d1e8cccdd2534d15d389b9c75ff680d8a',1);
INSERT INTO "events" VALUES(2,'req_cfdrcvnp70pl756n',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Half approved","policy":"default","digest":"dc37e1f2aa16b961a3d0e42aab344bf4469b431c97cf9813e4a67c572d868812","requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','a63775cbe8eb856ff8e22382059c88332a9fc98ee065f51f608ab3d4b2eefbb5','a687229445848f7cef56153b26bb4c4ecdeba76cba71345ffe373f4a50910ce2',2);
INSERT INTO "events" VALUES(3,'req_cfdrcvnp70pl756n',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100"}','c9a4e7446454601a17fd86555f7e65e29c8ac8b1cee17c7723d50df1946f98f8','e0b01961a0396aa0aaca6ba1aa477855cc83eceb687acd6ff52c2402749d8866',2);
INSERT INTO "events" VALUES(4,'req_cfdrcvnp70pl756n',3,1800000000.0,'voted','{"actor":{"type":"user","id":"U0ANA"},"surface":"slack","status":"pending","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0ANA","operator_role":"approver","decision":"approve","rationale":null,"digest":"dc37e1f2aa16b961a3d0e42aab344bf4469b431c97cf9813e4a67c572d868812"}','6853058f9c98d95829b90f358f9494bd77142d7f21932ef547fe608b042f324b','cdfd395b33892b8ea036bb40b79f79636f50eb62ebb81173fec1c75293c648cc',2);
INSERT INTO "events" VALUES(5,'req_cfdrcvnvlgpl5d5a',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Rejected","policy":"default","digest":"66142f5eb0c4fb88ceab3a4026e3d4c13520e2b5e807df4f663b4ded8212c94e","requested_by":"U0CAL","revises":null,"workflow_id":null,"packet_id":null}','e111d3557d49b56dc402dfd2b1c48bd4272e35e066b7eb6d41a0625af6471b9c','8094055bbe38d4a8915ab58b4a7f16ca67991f6512043075ce181f3cd7b7f8fc',2);
INSERT INTO "events" VALUES(6,'req_cfdrcvnvlgpl5d5a',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400"}','785e645e2c139693170d1ea133476845bc33f961623d76bc9ce3570ddf1485b6','117c89eecc91e95a590f225fe29dc7e1afb22f7b676384b9296f74bedeb8404b',2);
INSERT INTO "events" VALUES(7,'req_cfdrcvnvlgpl5d5a',3,1800000000.0,'considered','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"pending","option":"reject"}','6999f8c158f935fa61cad185ea0cb8aff37a4bdd1a80911f4b8c8b5b6e17134a','b846ccb67a34e1f6836a0324b74588a6366fd7a032c44dda89ead293b563456c',2);
INSERT INTO "events" VALUES(8,'req_cfdrcvnvlgpl5d5a',4,1800000000.0,'decided','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"rejected","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0BEN","operator_role":"approver","decision":"reject","rationale":"No","digest":"66142f5eb0c4fb88ceab3a4026e3d4c13520e2b5e807df4f663b4ded8212c94e"}','599c78ecce435f952acb92eb62fade2175c8acc674538508a5958829e2a4f1bc','57a241d097f5a1356f6bbc3fa64f376ce35738700fa16aed114fef9cee584b82',2);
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
	state TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT requests_by_key UNIQUE (caller, "key")
);
INSERT INTO "requests" VALUES('req_cfdrcvnp70pl756n','shop','half','default',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,3,'cdfd395b33892b8ea036bb40b79f79636f50eb62ebb81173fec1c75293c648cc','{"id":"req_cfdrcvnp70pl756n","caller":"shop","policy":"default","kind":"approval","digest":"dc37e1f2aa16b961a3d0e42aab344bf4469b431c97cf9813e4a67c572d868812","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"half","fingerprint":"45752ba9062a746a91f4cbc28689b219a80774b2f3aa3af6c057bd17fa564a87","requested_by":null,"workflow_id":null,"packet_id":null,"revises":null,"lineage":"req_cfdrcvnp70pl756n","status":"pending","votes":["U0ANA"],"feedback":[],"outcome":null,"valid_until":null,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100","thread_ts":"1800000000.000100"}],"posting":[],"posts_failing":false,"version":1}');
INSERT INTO "requests" VALUES('req_cfdrcvnvlgpl5d5a','shop','auto:2a3234919a7d9c725ae9e5c37c6fc2b3','default','U0CAL','rejected',0,NULL,NULL,NULL,1800000000.0,4,'57a241d097f5a1356f6bbc3fa64f376ce35738700fa16aed114fef9cee584b82','{"id":"req_cfdrcvnvlgpl5d5a","caller":"shop","policy":"default","kind":"approval","digest":"66142f5eb0c4fb88ceab3a4026e3d4c13520e2b5e807df4f663b4ded8212c94e","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:2a3234919a7d9c725ae9e5c37c6fc2b3","fingerprint":"fededff38811c65670a2c883616dbaba04affceba537d0f22e08c7961a54452d","requested_by":"U0CAL","workflow_id":null,"packet_id":null,"revises":null,"lineage":"req_cfdrcvnvlgpl5d5a","status":"rejected","votes":[],"feedback":[],"outcome":{"at":1800000000.0,"by":"U0BEN","choice":"reject","comment":"No"},"valid_until":null,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":true,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400","thread_ts":"1800000000.000400"}],"posting":[],"posts_failing":false,"version":1}');
CREATE TABLE seals (
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	hash VARCHAR NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "seals" VALUES(1,1800000000.0,'0b37209bf6d54b27712c5a1d1829f74739782db767cccf015975665f5e09cc07');
INSERT INTO "seals" VALUES(2,1800000000.0,'7ce4912b6107b84bbe8dbca967b880b728b3f5cdc666f5a7246adde06129d4dc');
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
INSERT INTO "tokens" VALUES('2d25717f0c7d18bae059106a7c098171a76a1898f9dfdc0a95ed01e8445ebd48','shop',NULL,'default',NULL,1800000000.0,NULL,NULL);
CREATE INDEX events_by_seal ON events (seal, id);
CREATE INDEX requests_by_caller ON requests (caller, id);
CREATE INDEX requests_due ON requests (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX requests_expiring ON requests (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX requests_open ON requests (id) WHERE ended_at IS NULL;
CREATE INDEX cards_by_lineage ON cards (lineage, target);
CREATE INDEX cards_by_thread ON cards (channel, thread_ts);
CREATE INDEX outbox_by_lane ON outbox (lane, rank, id);
CREATE INDEX outbox_by_request ON outbox (request_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
COMMIT;
