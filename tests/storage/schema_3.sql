-- A database of schema 3, as the commit that introduced it wrote it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('3');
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
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000100','1800000000.000100','req_cfdt288f0lt4en4u','req_cfdt288f0lt4en4u','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000400','1800000000.000400','req_cfdt288mcvabet64','req_cfdt288mcvabet64','C0APPROVALS');
CREATE TABLE checkpoints (
	id VARCHAR NOT NULL, 
	task_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	type VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
INSERT INTO "checkpoints" VALUES('cp_cfdt288tm5ganouh_1','task_cfdt288tm5ganouh',1,'phase','start',1800000000.0,'{}');
INSERT INTO "checkpoints" VALUES('cp_cfdt288tm5ganouh_2','task_cfdt288tm5ganouh',2,'phase','tested',1800000000.0,'{"branch":"pay"}');
CREATE TABLE contents (
	request_id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (request_id, digest), 
	FOREIGN KEY(request_id) REFERENCES requests (id)
);
INSERT INTO "contents" VALUES('req_cfdt288f0lt4en4u','8d692f554592665240ce9ddd1783cf5d57fca30f617d1b95875aef5f8bb4dc9e','{"caller":"shop","policy":"default","title":"Half approved","kind":"approval","reason":"","details":"","args":{"n":1},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfdt288mcvabet64','c6cb7953216ac9c3d64e8bf0e7bf2c2ec8756f626df6a1a39b6a827426802dd1','{"caller":"shop","policy":"default","title":"Refused","kind":"approval","reason":"","details":"","args":{},"facts":{"cost":50},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[{"name":"cost","reason":"Costs 50, over the threshold of 10"}]}');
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
INSERT INTO "events" VALUES(1,'lone_394822200b15460aac07',1,1800000000.0,'token_created','{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"148a0db026a7","name":"shop","person":null,"policies":"default"}','8fddde3b0b52eb89e389ac2829662c4c629a49e1b30428bc96f7412b24aea0c1','485fda6b3dee9e004b1d6a75341a809196cd1407a33d58623653c73d718f5fba',1);
INSERT INTO "events" VALUES(2,'req_cfdt288f0lt4en4u',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Half approved","kind":"approval","policy":"default","digest":"8d692f554592665240ce9ddd1783cf5d57fca30f617d1b95875aef5f8bb4dc9e","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','e8d86ab2d52d63473a9cdee0cbbfbea542f612704fb29cd34cebed26c392e4a8','b8a30442663676aeb511da91676c5536c42aaa55dc80831adb3a5a05474e59ba',2);
INSERT INTO "events" VALUES(3,'req_cfdt288f0lt4en4u',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100"}','c9a4e7446454601a17fd86555f7e65e29c8ac8b1cee17c7723d50df1946f98f8','afb93fa58702f13e1727a95c4e60691c830d41373bf87c896ab3d53cc2e97b8b',2);
INSERT INTO "events" VALUES(4,'req_cfdt288f0lt4en4u',3,1800000000.0,'voted','{"actor":{"type":"user","id":"U0ANA"},"surface":"slack","status":"pending","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0ANA","operator_role":"approver","decision":"approve","rationale":null,"digest":"8d692f554592665240ce9ddd1783cf5d57fca30f617d1b95875aef5f8bb4dc9e"}','26124a3882745b7bd2368c0b8cf0b4be2c3f4ad76bb994d6c333386fbf711628','29ef329edaf0f45cb2a7abf3d40e1bf15d5b301e24eb0b5e2a2fe386faaad51f',2);
INSERT INTO "events" VALUES(5,'req_cfdt288mcvabet64',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Refused","kind":"approval","policy":"default","digest":"c6cb7953216ac9c3d64e8bf0e7bf2c2ec8756f626df6a1a39b6a827426802dd1","triggers":["cost"],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','36587ba6da375784990d063520ea80601f438d718ca5a8b45662fdb812a61f47','edf4a191aec1956554b8b6cb6ee8ed9e41b3321d86a2eafed9faea415b0f3b0d',2);
INSERT INTO "events" VALUES(6,'req_cfdt288mcvabet64',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400"}','785e645e2c139693170d1ea133476845bc33f961623d76bc9ce3570ddf1485b6','6311c14177e63c85a0ee3e498badd613477aee52f8494538bf687a874ef90b60',2);
INSERT INTO "events" VALUES(7,'req_cfdt288mcvabet64',3,1800000000.0,'considered','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"pending","option":"reject"}','6999f8c158f935fa61cad185ea0cb8aff37a4bdd1a80911f4b8c8b5b6e17134a','002623cb03e914659918e09c12dd11e1f11e0b28e22a069327a9936d19ebf89f',2);
INSERT INTO "events" VALUES(8,'req_cfdt288mcvabet64',4,1800000000.0,'decided','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"rejected","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"cost","operator_id":"U0BEN","operator_role":"approver","decision":"reject","rationale":"No","digest":"c6cb7953216ac9c3d64e8bf0e7bf2c2ec8756f626df6a1a39b6a827426802dd1"}','ba13491312873f4afda2e50f76a23e0bc48901c7d5e14c533c007b5ba90892ba','03ebcbb999a1d107ba8531a98e49fcc2e3ebae0d7596ecd0d8e76eb2649b8bff',2);
INSERT INTO "events" VALUES(9,'task_cfdt288tm5ganouh',1,1800000000.0,'task_started','{"actor":{"type":"caller","id":"shop"},"surface":"api","title":"Add payments","policy":"default","parent":null,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800,"budget":null,"warn_at":0.8,"halt_at":0.95,"silence":600,"checkpoint_every":300,"no_escalation":false},"in_scope_paths":null}','d803708a8a23792c1bddaa5212e2642c4adb30734d2d3c819ffbce459f3ace64','683ed203bba4c280c03476564c77045e46b393e1b409ee4784e6494b2e7803e9',2);
INSERT INTO "events" VALUES(10,'task_cfdt288tm5ganouh',2,1800000000.0,'checkpoint','{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfdt288tm5ganouh_1","checkpoint_type":"phase","name":"start"}','46369467b8f7aee3e32ee2a385c6dae2d0c0158c783d57124261f5dfbaca8bae','97d670590fd5dafc1dd84a2749e7bd229cdc3b183fa0af8067a1f1947d7754a0',2);
INSERT INTO "events" VALUES(11,'task_cfdt288tm5ganouh',3,1800000000.0,'reported','{"actor":{"type":"caller","id":"shop"},"surface":"api","iteration":1,"cost":0.5}','0e4713b2ba0b611593cfbe9a931e172efecc84f1136ce2ad9046250947a90db6','ee0a04278e51a7bbc711d9b2de2519af55d7b52507589d056c216ae0c547e7e7',2);
INSERT INTO "events" VALUES(12,'task_cfdt288tm5ganouh',4,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","channel":"C0APPROVALS","ts":"1800000000.000700"}','11a5c7b9601762d19ffdf64707f781910c56feb26b6d7cbb98e105dcd82a39f3','23a1263ebb59ff22a22fde1b6d432565350fd109e9e20e74ecb4ed0ed8ae991c',2);
INSERT INTO "events" VALUES(13,'task_cfdt288tm5ganouh',5,1800000000.0,'checkpoint','{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfdt288tm5ganouh_2","checkpoint_type":"phase","name":"tested"}','c9ae3d564ccbc4c7c3319d6e667525ed559c86186d564e1d3e92100a8ca230df','70d7aba5606a5648ddfc1f127babe3cd9a49f5760f487219b68a5947bbad2502',2);
CREATE TABLE marks (
	name VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "marks" VALUES('heard',1800000000.0);
CREATE TABLE "outbox" (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	about VARCHAR NOT NULL, 
	lane VARCHAR NOT NULL, 
	rank INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	not_before DOUBLE NOT NULL, 
	failures INTEGER NOT NULL, 
	attempted_at DOUBLE
);
CREATE TABLE "replies" (
	channel VARCHAR NOT NULL, 
	ts VARCHAR NOT NULL, 
	about VARCHAR NOT NULL, 
	edited_at DOUBLE NOT NULL, 
	PRIMARY KEY (channel, ts)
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
INSERT INTO "requests" VALUES('req_cfdt288f0lt4en4u','shop','half','default',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,3,'29ef329edaf0f45cb2a7abf3d40e1bf15d5b301e24eb0b5e2a2fe386faaad51f','{"id":"req_cfdt288f0lt4en4u","caller":"shop","policy":"default","kind":"approval","digest":"8d692f554592665240ce9ddd1783cf5d57fca30f617d1b95875aef5f8bb4dc9e","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"half","fingerprint":"45752ba9062a746a91f4cbc28689b219a80774b2f3aa3af6c057bd17fa564a87","action":null,"own_options":[],"editable":false,"quorum":2,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfdt288f0lt4en4u","status":"pending","votes":["U0ANA"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100","thread_ts":"1800000000.000100"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,'U0ANA');
INSERT INTO "requests" VALUES('req_cfdt288mcvabet64','shop','auto:3c1b4b36a87954210d6eefa2cc376eae','default',NULL,'rejected',0,NULL,NULL,NULL,1800000000.0,4,'03ebcbb999a1d107ba8531a98e49fcc2e3ebae0d7596ecd0d8e76eb2649b8bff','{"id":"req_cfdt288mcvabet64","caller":"shop","policy":"default","kind":"approval","digest":"c6cb7953216ac9c3d64e8bf0e7bf2c2ec8756f626df6a1a39b6a827426802dd1","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:3c1b4b36a87954210d6eefa2cc376eae","fingerprint":"f042a268e675d1cd1a9ef4d6921a42ed4516b6f59ba836cb33e7beffe013dc51","action":null,"own_options":[],"editable":false,"quorum":2,"triggers":["cost"],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfdt288mcvabet64","status":"rejected","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":{"at":1800000000.0,"by":"U0BEN","choice":"reject","comment":"No","values":null},"valid_until":null,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":true,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400","thread_ts":"1800000000.000400"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,NULL);
CREATE TABLE seals (
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	hash VARCHAR NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "seals" VALUES(1,1800000000.0,'71ce0dcbc49b45fbf68c43e58bf45d67fb2e3f1a169cc2939684bfd0f885c8e5');
INSERT INTO "seals" VALUES(2,1800000000.0,'f3ee9c7491f0287cda80e3d955bc26064f788304d168f389bac36d0e75f541aa');
CREATE TABLE summaries (
	target VARCHAR NOT NULL, 
	channel VARCHAR NOT NULL, 
	ts VARCHAR, 
	PRIMARY KEY (target)
);
CREATE TABLE tasks (
	id VARCHAR NOT NULL, 
	caller VARCHAR NOT NULL, 
	"key" VARCHAR, 
	parent VARCHAR, 
	channel VARCHAR, 
	ts VARCHAR, 
	due_at DOUBLE, 
	ended_at DOUBLE, 
	chain_length INTEGER NOT NULL, 
	chain_head VARCHAR NOT NULL, 
	state TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "tasks" VALUES('task_cfdt288tm5ganouh','shop','pay',NULL,'C0APPROVALS','1800000000.000700',1800000015.0,NULL,5,'70d7aba5606a5648ddfc1f127babe3cd9a49f5760f487219b68a5947bbad2502','{"id":"task_cfdt288tm5ganouh","caller":"shop","policy":"default","title":"Add payments","created_at":1800000000.0,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":null,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"first_limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":null,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"key":"pay","parent":null,"depth":0,"in_scope_paths":null,"ending":null,"ended_at":null,"stop":null,"pause":null,"inherited_pause":null,"open_requests":[],"raised":null,"attempt":1,"started_as":1,"recent_calls":[],"instructions":[],"taken":0,"iteration":1,"ladder_from":0,"advice":"retry","cost":0.5,"halt_cost":null,"warned":false,"escalated":0,"lead_told_at_budget":null,"errors":[],"alike":0,"likeness":1.0,"best":{"tests_passing":null,"error_count":null,"coverage":null},"flat":0,"measured":false,"phases":["tested"],"done":[],"timeline":[],"waved_through":[],"worked":0.0,"working_since":1800000000.0,"heard_at":1800000000.0,"checkpoints":2,"checkpointed_at":1800000000.0,"checkpoint_due":false,"last_checkpoint":"cp_cfdt288tm5ganouh_2","last_sound_checkpoint":"cp_cfdt288tm5ganouh_2","recovering_from":null,"channel":"C0APPROVALS","card":{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000700","thread_ts":"1800000000.000700"},"version":0,"drawn_at":1800000000.0,"redraw_at":1800000015.0,"nudged_at":0.0}');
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
INSERT INTO "tokens" VALUES('148a0db026a7cefd60d3d7d8a8633a9f848dcc53f431689d618647ba83bdcd1b','shop',NULL,'default',NULL,1800000000.0,NULL,NULL);
CREATE INDEX events_by_seal ON events (seal, id);
CREATE INDEX requests_by_caller ON requests (caller, id);
CREATE INDEX requests_due ON requests (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX requests_expiring ON requests (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX requests_open ON requests (id) WHERE ended_at IS NULL;
CREATE INDEX cards_by_lineage ON cards (lineage, target);
CREATE INDEX cards_by_thread ON cards (channel, thread_ts);
CREATE INDEX requests_by_action ON requests (action, id) WHERE action IS NOT NULL;
CREATE INDEX requests_ended ON requests (policy, ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX requests_by_requester ON requests (requested_by, ended_at) WHERE requested_by IS NOT NULL;
CREATE INDEX requests_assigned ON requests (ended_at) WHERE assignees IS NOT NULL;
CREATE INDEX tasks_by_key ON tasks (caller, "key", id);
CREATE INDEX tasks_by_card ON tasks (channel, ts);
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_running ON tasks (id) WHERE ended_at IS NULL;
CREATE INDEX tasks_due ON tasks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX checkpoints_by_task ON checkpoints (task_id, number);
CREATE INDEX outbox_by_lane ON outbox (lane, rank, id);
CREATE INDEX outbox_by_subject ON outbox (about);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',5);
COMMIT;
