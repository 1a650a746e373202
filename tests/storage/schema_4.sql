-- A database of schema 4, as the commit that introduced it wrote it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('4');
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
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000100','1800000000.000100','req_cfdt29ecc6ts4ve8','req_cfdt29ecc6ts4ve8','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000400','1800000000.000400','req_cfdt29ejg11f0cql','req_cfdt29ejg11f0cql','C0APPROVALS');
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
INSERT INTO "checkpoints" VALUES('cp_cfdt29epcaibead4_1','task_cfdt29epcaibead4',1,'phase','start',1800000000.0,'{}');
INSERT INTO "checkpoints" VALUES('cp_cfdt29epcaibead4_2','task_cfdt29epcaibead4',2,'phase','tested',1800000000.0,'{"branch":"pay"}');
CREATE TABLE contents (
	request_id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (request_id, digest), 
	FOREIGN KEY(request_id) REFERENCES requests (id)
);
INSERT INTO "contents" VALUES('req_cfdt29ecc6ts4ve8','8d692f554592665240ce9ddd1783cf5d57fca30f617d1b95875aef5f8bb4dc9e','{"caller":"shop","policy":"default","title":"Half approved","kind":"approval","reason":"","details":"","args":{"n":1},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfdt29ejg11f0cql','c6cb7953216ac9c3d64e8bf0e7bf2c2ec8756f626df6a1a39b6a827426802dd1','{"caller":"shop","policy":"default","title":"Refused","kind":"approval","reason":"","details":"","args":{},"facts":{"cost":50},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[{"name":"cost","reason":"Costs 50, over the threshold of 10"}]}');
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
INSERT INTO "events" VALUES(1,'lone_3f31affeec2026c9b656',1,1800000000.0,'token_created','{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"1f2cc9c6031e","name":"shop","person":null,"policies":"default"}','ac933fd2c140676eeadf61064c0b40fdf309c7921c649bbcd7a08924a686b179','3778e686ea08e70b5abfdaad88b7b6153e557f0b99dc04b0c6f63a70ac580687',1);
INSERT INTO "events" VALUES(2,'req_cfdt29ecc6ts4ve8',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Half approved","kind":"approval","policy":"default","digest":"8d692f554592665240ce9ddd1783cf5d57fca30f617d1b95875aef5f8bb4dc9e","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','e8d86ab2d52d63473a9cdee0cbbfbea542f612704fb29cd34cebed26c392e4a8','c70e5c98b43b17509cf3c29f4984a5d79092af2a293c23d9937f40e3690b4185',2);
INSERT INTO "events" VALUES(3,'req_cfdt29ecc6ts4ve8',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100"}','c9a4e7446454601a17fd86555f7e65e29c8ac8b1cee17c7723d50df1946f98f8','4ddb664dbb2947f39d6ffeec9632f41353fbe8e6068973df6e31436b7ea47553',2);
INSERT INTO "events" VALUES(4,'req_cfdt29ecc6ts4ve8',3,1800000000.0,'voted','{"actor":{"type":"user","id":"U0ANA"},"surface":"slack","status":"pending","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0ANA","operator_role":"approver","decision":"approve","rationale":null,"digest":"8d692f554592665240ce9ddd1783cf5d57fca30f617d1b95875aef5f8bb4dc9e"}','26124a3882745b7bd2368c0b8cf0b4be2c3f4ad76bb994d6c333386fbf711628','ee7f4125c4fa887818b27bb03b52d2dde2409a2e88c05d66f4ba0e21e5762df6',2);
INSERT INTO "events" VALUES(5,'req_cfdt29ejg11f0cql',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Refused","kind":"approval","policy":"default","digest":"c6cb7953216ac9c3d64e8bf0e7bf2c2ec8756f626df6a1a39b6a827426802dd1","triggers":["cost"],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','36587ba6da375784990d063520ea80601f438d718ca5a8b45662fdb812a61f47','7ff98f520ed22be418170fd10cb64020eaad87fc6548e2a800251a6712920b14',2);
INSERT INTO "events" VALUES(6,'req_cfdt29ejg11f0cql',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400"}','785e645e2c139693170d1ea133476845bc33f961623d76bc9ce3570ddf1485b6','d5f395b4d42f99d41b7e0d306f5e425942f5fceb3d8cee225d566e9f6c70f34d',2);
INSERT INTO "events" VALUES(7,'req_cfdt29ejg11f0cql',3,1800000000.0,'considered','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"pending","option":"reject"}','6999f8c158f935fa61cad185ea0cb8aff37a4bdd1a80911f4b8c8b5b6e17134a','1c5da67ccb444f7d94715956e289beb86db2bb900749daea7efcd1af81792914',2);
INSERT INTO "events" VALUES(8,'req_cfdt29ejg11f0cql',4,1800000000.0,'decided','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"rejected","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"cost","operator_id":"U0BEN","operator_role":"approver","decision":"reject","rationale":"No","digest":"c6cb7953216ac9c3d64e8bf0e7bf2c2ec8756f626df6a1a39b6a827426802dd1"}','ba13491312873f4afda2e50f76a23e0bc48901c7d5e14c533c007b5ba90892ba','662b9a0cb0c98400e237fb11f46217fe908806bad22201d7f9d8b4d57884d14d',2);
INSERT INTO "events" VALUES(9,'task_cfdt29epcaibead4',1,1800000000.0,'task_started','{"actor":{"type":"caller","id":"shop"},"surface":"api","title":"Add payments","policy":"default","parent":null,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800,"budget":null,"warn_at":0.8,"halt_at":0.95,"silence":600,"checkpoint_every":300,"no_escalation":false},"in_scope_paths":null}','d803708a8a23792c1bddaa5212e2642c4adb30734d2d3c819ffbce459f3ace64','910c8a85916840820202f050d1f7b0e72a30c96ed78d8bd9982c65946ce179d3',2);
INSERT INTO "events" VALUES(10,'task_cfdt29epcaibead4',2,1800000000.0,'checkpoint','{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfdt29epcaibead4_1","checkpoint_type":"phase","name":"start"}','61ac91a11cd744f0abd36fcaaeb88a5e9af78fa25cd3310773d798a099179a0e','647bf08ca8499fe8e4182efd36e59771a8c4e856d39592b3d359e8fd676280b5',2);
INSERT INTO "events" VALUES(11,'task_cfdt29epcaibead4',3,1800000000.0,'reported','{"actor":{"type":"caller","id":"shop"},"surface":"api","iteration":1,"cost":0.5}','0e4713b2ba0b611593cfbe9a931e172efecc84f1136ce2ad9046250947a90db6','295c394f07991089eb219a64da5bdd7127459ceddfff411bbeb3467366d52548',2);
INSERT INTO "events" VALUES(12,'task_cfdt29epcaibead4',4,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","channel":"C0APPROVALS","ts":"1800000000.000700"}','11a5c7b9601762d19ffdf64707f781910c56feb26b6d7cbb98e105dcd82a39f3','62bbdac7c3c4468e0b04f06e9661a4cfa3284a9933bfea9838c918aa9fad78cb',2);
INSERT INTO "events" VALUES(13,'task_cfdt29epcaibead4',5,1800000000.0,'checkpoint','{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfdt29epcaibead4_2","checkpoint_type":"phase","name":"tested"}','3a37c2b1246ef149e4ae993a38c81aebcea3d0074e72a4fd256942c278241a84','b2cb5922b0c032e8f5c8d6bd072747d9b2da019d4ed75577b6b36a35c6566f47',2);
CREATE TABLE leases (
	name VARCHAR NOT NULL, 
	holder VARCHAR NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE logins (
	hash VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	person VARCHAR NOT NULL, 
	token VARCHAR, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (hash)
);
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
, error VARCHAR, created_at DOUBLE DEFAULT '0' NOT NULL);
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
	state TEXT NOT NULL, kind VARCHAR DEFAULT 'approval' NOT NULL, action VARCHAR, assignees VARCHAR, votes VARCHAR, created_at DOUBLE DEFAULT '0' NOT NULL, triggers VARCHAR, 
	PRIMARY KEY (id), 
	CONSTRAINT requests_by_key UNIQUE (caller, "key")
);
INSERT INTO "requests" VALUES('req_cfdt29ecc6ts4ve8','shop','half','default',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,3,'ee7f4125c4fa887818b27bb03b52d2dde2409a2e88c05d66f4ba0e21e5762df6','{"id":"req_cfdt29ecc6ts4ve8","caller":"shop","policy":"default","kind":"approval","digest":"8d692f554592665240ce9ddd1783cf5d57fca30f617d1b95875aef5f8bb4dc9e","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"half","fingerprint":"45752ba9062a746a91f4cbc28689b219a80774b2f3aa3af6c057bd17fa564a87","action":null,"own_options":[],"editable":false,"quorum":2,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfdt29ecc6ts4ve8","status":"pending","votes":["U0ANA"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100","thread_ts":"1800000000.000100"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,'U0ANA',1800000000.0,NULL);
INSERT INTO "requests" VALUES('req_cfdt29ejg11f0cql','shop','auto:6faffb1fb3e663c234047dd0ae4dfdd5','default',NULL,'rejected',0,NULL,NULL,NULL,1800000000.0,4,'662b9a0cb0c98400e237fb11f46217fe908806bad22201d7f9d8b4d57884d14d','{"id":"req_cfdt29ejg11f0cql","caller":"shop","policy":"default","kind":"approval","digest":"c6cb7953216ac9c3d64e8bf0e7bf2c2ec8756f626df6a1a39b6a827426802dd1","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:6faffb1fb3e663c234047dd0ae4dfdd5","fingerprint":"f042a268e675d1cd1a9ef4d6921a42ed4516b6f59ba836cb33e7beffe013dc51","action":null,"own_options":[],"editable":false,"quorum":2,"triggers":["cost"],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfdt29ejg11f0cql","status":"rejected","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":{"at":1800000000.0,"by":"U0BEN","choice":"reject","comment":"No","values":null},"valid_until":null,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":true,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400","thread_ts":"1800000000.000400"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,NULL,1800000000.0,'cost');
CREATE TABLE seals (
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	hash VARCHAR NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "seals" VALUES(1,1800000000.0,'592edec4bc41b15c2d84e08f2bc2094e18dc0f58da3d3f0af2a58d725b9c6df3');
INSERT INTO "seals" VALUES(2,1800000000.0,'f1a6b43b9299bd21f7d15655f59dedd5d9993e23f801f0d80a32ed2d6ad43e04');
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
	state TEXT NOT NULL, policy VARCHAR DEFAULT 'default' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "tasks" VALUES('task_cfdt29epcaibead4','shop','pay',NULL,'C0APPROVALS','1800000000.000700',1800000015.0,NULL,5,'b2cb5922b0c032e8f5c8d6bd072747d9b2da019d4ed75577b6b36a35c6566f47','{"id":"task_cfdt29epcaibead4","caller":"shop","policy":"default","title":"Add payments","created_at":1800000000.0,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":null,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"first_limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":null,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"key":"pay","parent":null,"depth":0,"in_scope_paths":null,"ending":null,"ended_at":null,"stop":null,"released":false,"pause":null,"inherited_pause":null,"open_requests":[],"raised":null,"attempt":1,"started_as":1,"recent_calls":[],"instructions":[],"taken":0,"iteration":1,"ladder_from":0,"advice":"retry","cost":0.5,"halt_cost":null,"warned":false,"escalated":0,"lead_told_at_budget":null,"errors":[],"alike":0,"likeness":1.0,"best":{"tests_passing":null,"error_count":null,"coverage":null},"flat":0,"measured":false,"phases":["tested"],"done":[],"timeline":[],"waved_through":[],"worked":0.0,"working_since":1800000000.0,"heard_at":1800000000.0,"checkpoints":2,"checkpointed_at":1800000000.0,"checkpoint_due":false,"last_checkpoint":"cp_cfdt29epcaibead4_2","last_sound_checkpoint":"cp_cfdt29epcaibead4_2","recovering_from":null,"channel":"C0APPROVALS","card":{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000700","thread_ts":"1800000000.000700"},"version":0,"drawn_at":1800000000.0,"redraw_at":1800000015.0,"nudged_at":0.0}','default');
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
INSERT INTO "tokens" VALUES('1f2cc9c6031ebdb44c0f53d96ce2daa6e7f5c10202c228877572ec8f0548cb27','shop',NULL,'default',NULL,1800000000.0,NULL,NULL);
CREATE TABLE turns (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	until DOUBLE NOT NULL, 
	calls INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE undelivered (
	id INTEGER NOT NULL, 
	about VARCHAR NOT NULL, 
	lane VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	failures INTEGER NOT NULL, 
	error VARCHAR NOT NULL, 
	created_at DOUBLE NOT NULL, 
	given_up_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE INDEX events_by_seal ON events (seal, id);
CREATE INDEX requests_by_caller ON requests (caller, id);
CREATE INDEX requests_due ON requests (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX requests_expiring ON requests (expires_at) WHERE expires_at IS NOT NULL;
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
CREATE INDEX turns_by_name ON turns (name);
CREATE INDEX requests_open ON requests (id, caller) WHERE ended_at IS NULL;
CREATE INDEX outbox_attempted ON outbox (lane) WHERE attempted_at IS NOT NULL;
CREATE INDEX outbox_failing ON outbox (id) WHERE error IS NOT NULL;
CREATE INDEX tasks_ended ON tasks (policy, ended_at) WHERE ended_at IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',5);
COMMIT;
