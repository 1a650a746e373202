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
INSERT INTO "cards" VALUES('C0APPROVALS','1796544000.000100','1796544000.000100','req_cfe0iatpvtq78k33','req_cfe0iatpvtq78k33','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000100','1800000000.000100','req_cfe0iaud1tndapi7','req_cfe0iaud1tndapi7','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000200','1800000000.000200','req_cfe0iaugh14s6clq','req_cfe0iaugh14s6clq','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000300','1800000000.000300','req_cfe0iaujsm8i7220','req_cfe0iaujsm8i7220','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000400','1800000000.000400','req_cfe0iaun556vrl3u','req_cfe0iaun556vrl3u','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.000700','1800000000.000700','req_cfe0iausngioqd6m','req_cfe0iausngioqd6m','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.001000','1800000000.001000','req_cfe0iav1u7lq093u','req_cfe0iav1u7lq093u','C0APPROVALS');
INSERT INTO "cards" VALUES('C0APPROVALS','1800000000.001700','1800000000.001700','req_cfe0iavfm00mb7hu','req_cfe0iavfm00mb7hu','C0APPROVALS');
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
INSERT INTO "checkpoints" VALUES('cp_cfe0iav7v9ttd2fr_1','task_cfe0iav7v9ttd2fr',1,'phase','start',1800000000.0,'{}');
INSERT INTO "checkpoints" VALUES('cp_cfe0iav7v9ttd2fr_2','task_cfe0iav7v9ttd2fr',2,'phase','build',1800000000.0,'{"branch":"pay"}');
INSERT INTO "checkpoints" VALUES('cp_cfe0iavdj5e41dr7_1','task_cfe0iavdj5e41dr7',1,'phase','start',1800000000.0,'{}');
CREATE TABLE contents (
	request_id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (request_id, digest), 
	FOREIGN KEY(request_id) REFERENCES requests (id)
);
INSERT INTO "contents" VALUES('req_cfe0iatpvtq78k33','53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267','{"caller":"shop","policy":"default","title":"(dropped by retention)","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfe0iaud1tndapi7','9198a74ab309f1bd946567fa61b9ca585c3ccff3a7d97a7597fa9fa74ddd9978','{"caller":"shop","policy":"default","title":"Deploy 1.4?","kind":"approval","reason":"","details":"3 migrations","args":{"version":"1.4"},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfe0iaugh14s6clq','2217219406c23403913c5bc44fa318569cab6c90c0c95b631911280c5502310a','{"caller":"shop","policy":"default","title":"Drop the old index?","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfe0iaujsm8i7220','7e9ca43d7adb4ff6d673b4e0efdc9ac1cbb65d2cedefd04ffc8cdaceb665862a','{"caller":"shop","policy":"default","title":"Send the newsletter?","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfe0iaun556vrl3u','86864c2a163571f23405dbbc08bc7270ba41d233ed4aa1980131fb3063db5701','{"caller":"shop","policy":"pair","title":"Refund 80 EUR?","kind":"approval","reason":"","details":"","args":{"amount":80},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfe0iausngioqd6m','309c242a094f6745416827a3f531d0a9bae7241330ade3e2d4f4a83da91e3543','{"caller":"shop","policy":"default","title":"Restart the workers?","kind":"approval","reason":"","details":"","args":{"pool":"eu"},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfe0iav1u7lq093u','0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272','{"caller":"shop","policy":"default","title":"Clear the cache?","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfe0iavfm00mb7hu','afc8230781c6f4968a7080aa6ae59c0621170d0f1895aac5a86a7d8dbe1d571a','{"caller":"shop","policy":"default","title":"Tune search","kind":"cost","reason":"It has spent 1.50 of its budget of 1.00.","details":"","args":{},"facts":{"spent":1.5,"limit":1.0,"estimate":3.0},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":"task_cfe0iavdj5e41dr7","metadata":{},"triggers":[]}');
INSERT INTO "contents" VALUES('req_cfe0iavpn3i6a98q','9bab1d7899f8f6c43172a3112ab22d3f1c3fcb1bc02db6481abe5270fc07c2d5','{"caller":"shop","policy":"default","title":"Scale down staging?","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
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
INSERT INTO "events" VALUES(1,'lone_309fe96b0ed162016ce5',1,1800000000.0,'token_created','{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"9147cd5fe8e4","name":"shop","person":null,"policies":"default"}','166db52aea6243fa853cb125e5ed85162a474a6c6561724ea03b992ff3ff50f4','8101315fc9d1c97d8fb6a7f8acaffb776332e54af16cdc805d643a6eec5a8dad',1);
INSERT INTO "events" VALUES(2,'lone_1fbefe1a45cd9267d2e0',1,1796544000.0,'token_created','{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"9f45d6a4d088","name":"shop","person":null,"policies":"default pair"}','53178763c055f91fdb9edb630a54288e223bbc189eea13a5b0ecaadf4e9c2930','e2051f970c91b1e52b374229e05159c737b041c16f4a9420f8c55dd22fbbea4a',2);
INSERT INTO "events" VALUES(3,'lone_ede3bbc21f228cfd240b',1,1796544000.0,'token_created','{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"8c37565392e3","name":"ana","person":"U0ANA","policies":null}','4a222458d0ca2a8d98936a19333072f0d63181bdea0c06468d0701f2908e0ea3','619499ecaacacc2fa9c0f21158f8d69ee0b6401e5e6239a55d78b55c81416684',3);
INSERT INTO "events" VALUES(4,'req_cfe0iatpvtq78k33',1,1796544000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":null,"kind":"approval","policy":"default","digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"words_dropped":true}','94e83f7d54c0747dbb1f930bac3667984f7cf5cc58ca818c7b8208991718aa00','84cbe34188f4fc12e71be87034790c5dae54174c6549e46e065b864c8e3c1735',4);
INSERT INTO "events" VALUES(5,'req_cfe0iatpvtq78k33',2,1796544000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1796544000.000100"}','bd7b81e321d6e463e90a5929c75cbb86dec5ba6e665396e246f5441ca3136f5c','e5313fc8293d43b2517da0b543fd82b7f907ab868dae368c57b04942efc6170c',4);
INSERT INTO "events" VALUES(6,'req_cfe0iatpvtq78k33',3,1796544000.0,'decided','{"actor":{"type":"user","id":"U0ANA"},"surface":"slack","status":"approved","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0ANA","operator_role":"approver","decision":"approve","rationale":null,"digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267"}','4645c997c3f8d3df6373e1c363c026814711368fe2a41e9da9129d36ce4b2d23','1ff9ea3bbaaaafa38e3b9c4f20b07aee9a86a810df479b21003df18eb7726bfe',4);
INSERT INTO "events" VALUES(7,'req_cfe0iatpvtq78k33',4,1796544000.0,'claimed','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"approved","digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267"}','c2de81b7e3f5f5ee4f889492013944cd8ec83d8cc1d2004429d873c3d3db3e01','67230024c6bba5587d66c346129c0de3f18bb95465c7997bdf6fbafacbb4ddd0',4);
INSERT INTO "events" VALUES(8,'req_cfe0iatpvtq78k33',5,1798272000.0,'result','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"approved","ok":true,"text":"Rotated 12 keys"}','de7ebc8b12b78ad444df246fd510a5b1b81f49d2397140d8942e6759fcaaa59c','a1f13e820782e0f072df0aab01a9e08493648e0a7cbcca2069f9d2a345d3396a',5);
INSERT INTO "events" VALUES(9,'req_cfe0iatpvtq78k33',6,1800000000.0,'payloads_dropped','{"actor":{"type":"system","id":"hitl"},"surface":"system","keep_days":30,"through":4,"records":1,"remains":"6f63efd8f4ec213bda3d80ed926824eb71290eef329c93f6e4fa2ea346c73c15","stand_in":"c0c7c7aa95a98a23860eb38add3c07a7b7c2f7bc48ea551b0def480340cb2216"}','75fd69e34036ec6d5f1acef1094741bee435f311f3273e12e1564d519dc5db88','5541a510baa0669cc0fb07f12354737181cbaf3800db9c3f5fabe10627dc502b',5);
INSERT INTO "events" VALUES(10,'req_cfe0iaud1tndapi7',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Deploy 1.4?","kind":"approval","policy":"default","digest":"9198a74ab309f1bd946567fa61b9ca585c3ccff3a7d97a7597fa9fa74ddd9978","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','cc0290903b9b473dfebca081072c5045283070021799bdb70a42a94d1b6be44a','c432180046172a33ef95c13c315045a6961867e0dd6f4b547c1168b4aba0f3f0',6);
INSERT INTO "events" VALUES(11,'req_cfe0iaud1tndapi7',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100"}','c9a4e7446454601a17fd86555f7e65e29c8ac8b1cee17c7723d50df1946f98f8','25d01ec3743b9f0da36c73d719cdf72039947c1440a30062ef538d0c469dec4d',6);
INSERT INTO "events" VALUES(12,'req_cfe0iaugh14s6clq',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Drop the old index?","kind":"approval","policy":"default","digest":"2217219406c23403913c5bc44fa318569cab6c90c0c95b631911280c5502310a","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','2e4d990845637bfcc4e03118749dad7fecdd6fd900e4a9517d43e176d8999db5','9571ce7b2e1ea1ae0787a4e8423fe9f087d6a44ffcf3846235d780db2a24b418',6);
INSERT INTO "events" VALUES(13,'req_cfe0iaugh14s6clq',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000200"}','192bc9d00d05c0a5b911bb61869e5f58bb6401bda891b667035dbe5a25e994b6','dd12adf6206eab33403d4939c0493b12d733d8b2d282c50b28f9dfd3d96d1c09',6);
INSERT INTO "events" VALUES(14,'req_cfe0iaujsm8i7220',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Send the newsletter?","kind":"approval","policy":"default","digest":"7e9ca43d7adb4ff6d673b4e0efdc9ac1cbb65d2cedefd04ffc8cdaceb665862a","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','1f795390c4cf0f0ade47164117530c40f048748cb70017927a04595559ecc980','638d93a1e6301f1205caea7679660e6587db6a587f7b711c33b01048fed72e38',6);
INSERT INTO "events" VALUES(15,'req_cfe0iaujsm8i7220',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000300"}','8d13da0128c3964f7f624d95c56967a60e902d521d378bccffe4dcfd157753b1','75b38afaf0eab7ca2a2e970b68268a38fbd6f85d5f37021c4675c9c967be313a',6);
INSERT INTO "events" VALUES(16,'req_cfe0iaun556vrl3u',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Refund 80 EUR?","kind":"approval","policy":"pair","digest":"86864c2a163571f23405dbbc08bc7270ba41d233ed4aa1980131fb3063db5701","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','4e1175aa8f1a84c955392396a267fe9decab0c6926c575c5ac2a0cd44192fd66','c84d1611fc09a0fdb3a0d6f1dd8d1a3be49cd552dcd80c0bc10cf0e5d31a2c04',6);
INSERT INTO "events" VALUES(17,'req_cfe0iaun556vrl3u',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400"}','785e645e2c139693170d1ea133476845bc33f961623d76bc9ce3570ddf1485b6','e7e92dcc2dde37b9b86cdfdf5cc5c3ee19f41f57c7d8e4140c24f8e60b476bc7',6);
INSERT INTO "events" VALUES(18,'req_cfe0iaun556vrl3u',3,1800000000.0,'voted','{"actor":{"type":"user","id":"U0ANA"},"surface":"slack","status":"pending","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:pair","operator_id":"U0ANA","operator_role":"approver","decision":"approve","rationale":null,"digest":"86864c2a163571f23405dbbc08bc7270ba41d233ed4aa1980131fb3063db5701"}','7734b97706644b9f5a53785944f1afbf772637a749e0e4efcaa6d85897067adb','229e4c4e7a9d28ada8a72ad944edb7240f62a6a882711c0c37a3fd6786cfb464',6);
INSERT INTO "events" VALUES(19,'req_cfe0iausngioqd6m',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Restart the workers?","kind":"approval","policy":"default","digest":"309c242a094f6745416827a3f531d0a9bae7241330ade3e2d4f4a83da91e3543","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','fc91aa68986bd4003aff4720a30724db3b26d083dca80a2c4e03d9e2bf4a17fb','3fbea07052a71245b4411518e936f5cc0db6ca414cc98a61c7a922c5f990fe5d',6);
INSERT INTO "events" VALUES(20,'req_cfe0iausngioqd6m',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000700"}','22f2b4811e3a16a6861d5750c976f21535862fd203339c34f5418d1e0c56ee45','2cda60e1d54b92f5fdfe9a2b3a739a4d0f90c86ef9e406504cc9943f141ca50b',6);
INSERT INTO "events" VALUES(21,'req_cfe0iausngioqd6m',3,1800000000.0,'decided','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"approved","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0BEN","operator_role":"approver","decision":"approve","rationale":null,"digest":"309c242a094f6745416827a3f531d0a9bae7241330ade3e2d4f4a83da91e3543"}','aeb8b915b62185f30d45993bcd7d4d8e87690f60f0c685fae61446df8a57cbee','ea0740f3c0f726f3d61b4578276a31be33eeb0c4f2a6de8b0e5ddea546360304',6);
INSERT INTO "events" VALUES(22,'req_cfe0iav1u7lq093u',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Clear the cache?","kind":"approval","policy":"default","digest":"0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','9b17e30e5a8688eede4e4a63ac425b61c5a7862e4653170d09447c0001cff4d7','918b21465e1c3b2d978ea7fe7fa711ac9fec1496571bdc2fee5c9cc5671c1ed7',6);
INSERT INTO "events" VALUES(23,'req_cfe0iav1u7lq093u',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001000"}','e0ccd1db486ef8cc182212c786f06e19100638d469f111380af709ce724bd1fb','b82696ea4e434e50ef75708daee3dc4aecf784ed104c771167d2f2139985acce',6);
INSERT INTO "events" VALUES(24,'req_cfe0iav1u7lq093u',3,1800000000.0,'decided','{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"approved","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0BEN","operator_role":"approver","decision":"approve","rationale":null,"digest":"0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272"}','4dbf0a0952bef5ad56106ef74c1f5cab567d81caa4e1b2dd228fb76c6f0bdf40','9197dd3213882cd99f23234cbaec543699c21283da4dfc39f0542833e888fc39',6);
INSERT INTO "events" VALUES(25,'req_cfe0iav1u7lq093u',4,1800000000.0,'claimed','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"approved","digest":"0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272"}','2d72c04592284e94e6f7879b32665fc85731f6cf0991731194cac0b527fab554','473190db7201acb3b239539168829ce3bb44d93ebb80f1a0238091f870807441',6);
INSERT INTO "events" VALUES(26,'task_cfe0iav7v9ttd2fr',1,1800000000.0,'task_started','{"actor":{"type":"caller","id":"shop"},"surface":"api","title":"Add payments","policy":"default","parent":null,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800,"budget":10.0,"warn_at":0.8,"halt_at":0.95,"silence":600,"checkpoint_every":300,"no_escalation":false},"in_scope_paths":null}','8effa56b77856696c1e2eee65093e434ea085283680383553f462d97baa7e503','2cf691dc44397f107799cc7c0e44e595a6ce508d64f6e723b7f1a624fe867b61',6);
INSERT INTO "events" VALUES(27,'task_cfe0iav7v9ttd2fr',2,1800000000.0,'checkpoint','{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfe0iav7v9ttd2fr_1","checkpoint_type":"phase","name":"start"}','67e209a4b62d6f18da5b284fe4ca1602eeb7b7dd19b99c74b8c6fbe3cfe5b336','cb03131974e136d2fa340b657fe287023a90d69ae847250aede499b7dfde2dfa',6);
INSERT INTO "events" VALUES(28,'task_cfe0iav7v9ttd2fr',3,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","channel":"C0APPROVALS","ts":"1800000000.001300"}','6fd61f07eace427132b7d2135799c5de531d13e670eaa80ebe63cbf11f4832b7','b40003174a9c3209bad603bff78212b3de91ecdb459d174fa2f27253e312eb1c',6);
INSERT INTO "events" VALUES(29,'task_cfe0iav7v9ttd2fr',4,1800000000.0,'reported','{"actor":{"type":"caller","id":"shop"},"surface":"api","iteration":1,"cost":2.5}','b4702e8061ca0834d2b63025d94fb7e3d9670f355a9a0cfc183005ef48f57d54','da6682f7b2a9c163567a5986a4ab3fb3eda4b7999efd05242832c77ffaa00867',6);
INSERT INTO "events" VALUES(30,'task_cfe0iav7v9ttd2fr',5,1800000000.0,'checkpoint','{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfe0iav7v9ttd2fr_2","checkpoint_type":"phase","name":"build"}','aaff1900aa81dc0e85faa0a7ef2903efcc75d6041cc7795b60e2406fbdf6444b','18afa0ae011a11ad2acc521e3d7d50fe22080abfa7f3f75d2ba3e72ab6aa6472',6);
INSERT INTO "events" VALUES(31,'task_cfe0iav7v9ttd2fr',6,1800000000.0,'steered','{"actor":{"type":"user","id":"U0BEN"},"surface":"thread","action":"feedback","by":"U0BEN","text":"smaller commits","checkpoint":null}','7a869ab6f2041d7db80d6cb3eb7c616aa7db32ee9972d986c8174243e77c4f1f','5f28e79381cf624d4f6049bdd3f832aa2f5cd7db227cb9b365320b7c69d8ed0a',6);
INSERT INTO "events" VALUES(32,'task_cfe0iavdj5e41dr7',1,1800000000.0,'task_started','{"actor":{"type":"caller","id":"shop"},"surface":"api","title":"Tune search","policy":"default","parent":null,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800,"budget":1.0,"warn_at":0.8,"halt_at":0.95,"silence":600,"checkpoint_every":300,"no_escalation":false},"in_scope_paths":null}','de68fbdd09a955aedb48f87454b3bc9adfa38f6b7d9d7c19196c382c9b51b4b6','65ba71c3901495b6f1f47077901f3458aefc540ec5d061219dffaf9ed2120204',6);
INSERT INTO "events" VALUES(33,'task_cfe0iavdj5e41dr7',2,1800000000.0,'checkpoint','{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfe0iavdj5e41dr7_1","checkpoint_type":"phase","name":"start"}','21bf4da7455215570912eff2965371f782dd61b118897fb5cd77371295890737','ec3074e25ac6fdf450c68fe5aceb1fab270382cd64968e33bababc93ab153c9c',6);
INSERT INTO "events" VALUES(34,'task_cfe0iavdj5e41dr7',3,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","channel":"C0APPROVALS","ts":"1800000000.001500"}','d9a0562126a4573dbe9be83178085f7c3f5654005d5a15b21e86fb839dd80980','105f256d5fa333d39900518a50420dff1983fd6925633f0f54c6659f5a157584',6);
INSERT INTO "events" VALUES(35,'task_cfe0iavdj5e41dr7',4,1800000000.0,'reported','{"actor":{"type":"caller","id":"shop"},"surface":"api","iteration":1,"cost":1.5}','a0ef604ba63115d7367b0d7f63653e961df18d96d4557690e87170ac23f94988','d214861a9114bd3593e8d5aebc24015c9bc83c6e13dfe93381050f8f50febfdf',6);
INSERT INTO "events" VALUES(36,'task_cfe0iavdj5e41dr7',5,1800000000.0,'cost_warning','{"actor":{"type":"system","id":"hitl"},"surface":"system","cost":1.5,"budget":1.0}','5cfc37fc2aa1bbf09e67d1d2fd9f39ad61641f4b0d9618c22ec0a04bb319517c','489e314ad5fb4534915efead1f0e65fd936452f805595855088ece860fc2bac8',6);
INSERT INTO "events" VALUES(37,'task_cfe0iavdj5e41dr7',6,1800000000.0,'over_budget','{"actor":{"type":"system","id":"hitl"},"surface":"system","cost":1.5,"budget":1.0,"to":[]}','ed0191c129faecd54b42d87223805df0ea17db2197b5867b8f43b3f6a7dce85c','b4e4e0684d951803b99a52da6778b3a2901211d643946a028b1507dbaa94aa0e',6);
INSERT INTO "events" VALUES(38,'task_cfe0iavdj5e41dr7',7,1800000000.0,'detected','{"actor":{"type":"system","id":"hitl"},"surface":"system","condition":"cost","reason":"It has spent 1.50 of its budget of 1.00.","response":"pause","iteration":1}','d1662c84c686e3fc40afb448bdfa8b1a9e362e75b8e984d20e06ffdc219200a6','1fd08f457cd7a6440c38ecf009d357827da7684e4e8f41d665ae78af1d46e57f',6);
INSERT INTO "events" VALUES(39,'req_cfe0iavfm00mb7hu',1,1800000000.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"system","status":"pending","title":"Tune search","kind":"cost","policy":"default","digest":"afc8230781c6f4968a7080aa6ae59c0621170d0f1895aac5a86a7d8dbe1d571a","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','0f51f7924690c8cfd1edb8c1cccbce5781522fa3b5b73022e3baee9c40c8de83','e7639ebb431a4f3ffda13f3da8f31b454120cd2842f0ff756e9fe29765a4d8fc',6);
INSERT INTO "events" VALUES(40,'task_cfe0iavdj5e41dr7',8,1800000000.0,'asked','{"actor":{"type":"system","id":"hitl"},"surface":"system","request":"req_cfe0iavfm00mb7hu","condition":"cost"}','5ff4c702b2faba25bc3b6f808e5881e083583a93e05f84973568e26c90f73487','3ece0d0f30be10c5a0ab35f42efe2c128319407dde0853519e4404f82a7ecb4d',6);
INSERT INTO "events" VALUES(41,'req_cfe0iavfm00mb7hu',2,1800000000.0,'posted','{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001700"}','9f1aa5eb3bc41d5f80005c29fa70708d5a7ee59c1904ad8efffa245ec729e065','1d7b45fbbaa5707960ce55cad402b62756dca3b1009b77c62b0d1aecd81cb18b',6);
INSERT INTO "events" VALUES(42,'req_cfe0iavpn3i6a98q',1,1800000020.0,'created','{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Scale down staging?","kind":"approval","policy":"default","digest":"9bab1d7899f8f6c43172a3112ab22d3f1c3fcb1bc02db6481abe5270fc07c2d5","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}','c77f83f0eba0eb1d44dac15b079c8a318594df5ee7927531fc1ed4b806091f42','107dbd63593f00f098762cae990f18fee7441744cdb1c8844487f6d4ba0387b6',6);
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
INSERT INTO "marks" VALUES('heard',1800000020.0);
INSERT INTO "marks" VALUES('retention:walked',7.0);
INSERT INTO "marks" VALUES('retention:again:lone_309fe96b0ed162016ce5',1802592000.0);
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
INSERT INTO "outbox" VALUES(20,'req_cfe0iavpn3i6a98q','post:C0APPROVALS',0,'{"to":"C0APPROVALS","type":"post"}',1800000020.5,1,NULL,'chat.postMessage: service_unavailable',1800000020.0);
CREATE TABLE "replies" (
	channel VARCHAR NOT NULL, 
	ts VARCHAR NOT NULL, 
	about VARCHAR NOT NULL, 
	edited_at DOUBLE NOT NULL, 
	PRIMARY KEY (channel, ts)
);
INSERT INTO "replies" VALUES('C0APPROVALS','1800000000.001400','task_cfe0iav7v9ttd2fr',0.0);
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
INSERT INTO "requests" VALUES('req_cfe0iatpvtq78k33','shop','auto:64942e283177b3daf68963aef9e3e660','default',NULL,'approved',0,NULL,NULL,NULL,1796544000.0,6,'5541a510baa0669cc0fb07f12354737181cbaf3800db9c3f5fabe10627dc502b','{"id":"req_cfe0iatpvtq78k33","caller":"shop","policy":"default","kind":"approval","digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267","created_at":1796544000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:64942e283177b3daf68963aef9e3e660","fingerprint":"32e61713379647b77d2601990d23c3645dddbefbd75715493bbbd88b5e48e568","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iatpvtq78k33","status":"approved","votes":["U0ANA"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267","feedback":[],"outcome":{"at":1796544000.0,"by":"U0ANA","choice":"approve","comment":null,"values":null},"valid_until":1796547600.0,"withdrawn":false,"claimed_at":1796544000.0,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1796544000.0,"excused_until":1796544000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1796544000.000100","thread_ts":"1796544000.000100"}],"posting":[],"posts_failing":false,"version":2}','approval',NULL,NULL,'U0ANA',1796544000.0,NULL);
INSERT INTO "requests" VALUES('req_cfe0iaud1tndapi7','shop','open','default',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,2,'25d01ec3743b9f0da36c73d719cdf72039947c1440a30062ef538d0c469dec4d','{"id":"req_cfe0iaud1tndapi7","caller":"shop","policy":"default","kind":"approval","digest":"9198a74ab309f1bd946567fa61b9ca585c3ccff3a7d97a7597fa9fa74ddd9978","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"open","fingerprint":"db631932e73551a970734665a4a6249cfd952d1325194356d64b0f0035dfc6c1","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iaud1tndapi7","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100","thread_ts":"1800000000.000100"}],"posting":[],"posts_failing":false,"version":0}','approval',NULL,NULL,NULL,1800000000.0,NULL);
INSERT INTO "requests" VALUES('req_cfe0iaugh14s6clq','shop','auto:63376f28fa329a3c696d3da4d835d8eb','default',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,2,'dd12adf6206eab33403d4939c0493b12d733d8b2d282c50b28f9dfd3d96d1c09','{"id":"req_cfe0iaugh14s6clq","caller":"shop","policy":"default","kind":"approval","digest":"2217219406c23403913c5bc44fa318569cab6c90c0c95b631911280c5502310a","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:63376f28fa329a3c696d3da4d835d8eb","fingerprint":"83d0ff4d3482b3c58d809567edd2541875be28fd0f70a51510701239182bd8e1","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iaugh14s6clq","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000200","thread_ts":"1800000000.000200"}],"posting":[],"posts_failing":false,"version":0}','approval',NULL,NULL,NULL,1800000000.0,NULL);
INSERT INTO "requests" VALUES('req_cfe0iaujsm8i7220','shop','auto:dc60f7eba405552f169282984c0e0764','default',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,2,'75b38afaf0eab7ca2a2e970b68268a38fbd6f85d5f37021c4675c9c967be313a','{"id":"req_cfe0iaujsm8i7220","caller":"shop","policy":"default","kind":"approval","digest":"7e9ca43d7adb4ff6d673b4e0efdc9ac1cbb65d2cedefd04ffc8cdaceb665862a","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:dc60f7eba405552f169282984c0e0764","fingerprint":"b937cb65a3e591d2dcd5eb00bb6409a5b4f74c89610126cc990be7c21e960720","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iaujsm8i7220","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000300","thread_ts":"1800000000.000300"}],"posting":[],"posts_failing":false,"version":0}','approval',NULL,NULL,NULL,1800000000.0,NULL);
INSERT INTO "requests" VALUES('req_cfe0iaun556vrl3u','shop','auto:2862641a91dcd380ee467824ca784ba1','pair',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,3,'229e4c4e7a9d28ada8a72ad944edb7240f62a6a882711c0c37a3fd6786cfb464','{"id":"req_cfe0iaun556vrl3u","caller":"shop","policy":"pair","kind":"approval","digest":"86864c2a163571f23405dbbc08bc7270ba41d233ed4aa1980131fb3063db5701","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:2862641a91dcd380ee467824ca784ba1","fingerprint":"971bf5d155df706e657b010c18f3c25bc8ea4048d6198e748b6d24a94b7c1411","action":null,"own_options":[],"editable":false,"quorum":2,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iaun556vrl3u","status":"pending","votes":["U0ANA"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400","thread_ts":"1800000000.000400"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,'U0ANA',1800000000.0,NULL);
INSERT INTO "requests" VALUES('req_cfe0iausngioqd6m','shop','unspent','default',NULL,'approved',0,NULL,NULL,NULL,1800000000.0,3,'ea0740f3c0f726f3d61b4578276a31be33eeb0c4f2a6de8b0e5ddea546360304','{"id":"req_cfe0iausngioqd6m","caller":"shop","policy":"default","kind":"approval","digest":"309c242a094f6745416827a3f531d0a9bae7241330ade3e2d4f4a83da91e3543","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"unspent","fingerprint":"f6ac6c83cff982800daf1a0081a658d51c1845c1689b20d5b6ad442575bfb13b","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iausngioqd6m","status":"approved","votes":["U0BEN"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":{"at":1800000000.0,"by":"U0BEN","choice":"approve","comment":null,"values":null},"valid_until":1800003600.0,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000700","thread_ts":"1800000000.000700"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,'U0BEN',1800000000.0,NULL);
INSERT INTO "requests" VALUES('req_cfe0iav1u7lq093u','shop','auto:36fe91737890fbf5b92c1641a058c966','default',NULL,'approved',0,NULL,NULL,NULL,1800000000.0,4,'473190db7201acb3b239539168829ce3bb44d93ebb80f1a0238091f870807441','{"id":"req_cfe0iav1u7lq093u","caller":"shop","policy":"default","kind":"approval","digest":"0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:36fe91737890fbf5b92c1641a058c966","fingerprint":"c17fc89fda64f1c8644581723b1fb2b3eb98a0d0ca795c77b45a1ce3903860ed","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iav1u7lq093u","status":"approved","votes":["U0BEN"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":{"at":1800000000.0,"by":"U0BEN","choice":"approve","comment":null,"values":null},"valid_until":1800003600.0,"withdrawn":false,"claimed_at":1800000000.0,"claim_nonce":"d326476b1c93c7385f9cd9396b20b51d","result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001000","thread_ts":"1800000000.001000"}],"posting":[],"posts_failing":false,"version":1}','approval',NULL,NULL,'U0BEN',1800000000.0,NULL);
INSERT INTO "requests" VALUES('req_cfe0iavfm00mb7hu','shop',NULL,'default',NULL,'pending',0,1800003600.0,1800000900.0,NULL,NULL,2,'1d7b45fbbaa5707960ce55cad402b62756dca3b1009b77c62b0d1aecd81cb18b','{"id":"req_cfe0iavfm00mb7hu","caller":"shop","policy":"default","kind":"cost","digest":"afc8230781c6f4968a7080aa6ae59c0621170d0f1895aac5a86a7d8dbe1d571a","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":null,"fingerprint":"dfdfac0cca4e82eabdd4c731c391366d8b2ace83ca7cedb4e5cd5a22f1dcef4d","action":null,"own_options":[{"id":"raise_limit","label":"Raise limit","status":"answered","effect":null,"prompt":null,"if_blank":null,"form":[{"name":"limit","label":"New limit","type":"number","required":true,"hint":"","initial":null,"choices":[],"least":null,"most":null,"above_facts":["limit","spent"],"above":1.5}],"recommended":false},{"id":"pause","label":"Pause","status":null,"effect":"pause","prompt":null,"if_blank":null,"form":[],"recommended":false},{"id":"continue","label":"Continue","status":"answered","effect":null,"prompt":null,"if_blank":null,"form":[],"recommended":false},{"id":"stop","label":"Stop","status":"answered","effect":null,"prompt":null,"if_blank":null,"form":[],"recommended":false}],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":"task_cfe0iavdj5e41dr7","revises":null,"lineage":"req_cfe0iavfm00mb7hu","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001700","thread_ts":"1800000000.001700"}],"posting":[],"posts_failing":false,"version":0}','cost',NULL,NULL,NULL,1800000000.0,NULL);
INSERT INTO "requests" VALUES('req_cfe0iavpn3i6a98q','shop','auto:69a8305753c6ab87c52465f82b63c9f6','default',NULL,'pending',0,1800003620.0,1800003620.0,NULL,NULL,1,'107dbd63593f00f098762cae990f18fee7441744cdb1c8844487f6d4ba0387b6','{"id":"req_cfe0iavpn3i6a98q","caller":"shop","policy":"default","kind":"approval","digest":"9bab1d7899f8f6c43172a3112ab22d3f1c3fcb1bc02db6481abe5270fc07c2d5","created_at":1800000020.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:69a8305753c6ab87c52465f82b63c9f6","fingerprint":"955aac9c5712e6e98b0fdd9aaae0786de26276b5338451caa0121b29e1b4b251","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iavpn3i6a98q","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000020.0,"excused_until":1800000020.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[],"posting":["C0APPROVALS"],"posts_failing":false,"version":0}','approval',NULL,NULL,NULL,1800000020.0,NULL);
CREATE TABLE seals (
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	hash VARCHAR NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "seals" VALUES(1,1800000000.0,'51be50f64aee74b63a0b4807de85cc3502a7df8b46f225611cc3d6049af8920b');
INSERT INTO "seals" VALUES(2,1796544000.0,'2dddb5111fa61856be9c6be62be1edcb46cf8f0c0fa95bb622e2fca9955944d9');
INSERT INTO "seals" VALUES(3,1796544000.0,'09fedf01401d0467e7f913c57c63d00372293e1b9a49873bbf93411d91ccb614');
INSERT INTO "seals" VALUES(4,1798272000.0,'5b599462962c2df1d3490b66dd1fd5140aab1387a0419e3fbcc80866f8ab4e6f');
INSERT INTO "seals" VALUES(5,1800000000.0,'5be0f8bedc3a4ebe52d3671b6917ab1a7962434751140a14ea2aa8ea84104657');
INSERT INTO "seals" VALUES(6,1800000020.0,'8cbd4c6ebb36d5aed34074a51e34354646afb0a739ebf33b250c538fd2eee8c9');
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
INSERT INTO "tasks" VALUES('task_cfe0iav7v9ttd2fr','shop','pay',NULL,'C0APPROVALS','1800000000.001300',1800000600.0,NULL,6,'5f28e79381cf624d4f6049bdd3f832aa2f5cd7db227cb9b365320b7c69d8ed0a','{"id":"task_cfe0iav7v9ttd2fr","caller":"shop","policy":"default","title":"Add payments","created_at":1800000000.0,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":10.0,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"first_limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":10.0,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"key":"pay","parent":null,"depth":0,"in_scope_paths":null,"ending":null,"ended_at":null,"stop":null,"released":false,"pause":null,"inherited_pause":null,"open_requests":[],"raised":null,"attempt":1,"started_as":1,"recent_calls":[],"instructions":[{"action":"feedback","text":"smaller commits","by":"U0BEN","checkpoint":null,"number":0,"call":null}],"taken":0,"iteration":1,"ladder_from":0,"advice":"retry","cost":2.5,"halt_cost":null,"warned":false,"escalated":0,"lead_told_at_budget":null,"errors":[],"alike":0,"likeness":1.0,"best":{"tests_passing":null,"error_count":null,"coverage":null},"flat":0,"measured":false,"phases":["build"],"done":[],"timeline":[],"waved_through":[],"worked":20.0,"working_since":1800000020.0,"heard_at":1800000000.0,"checkpoints":2,"checkpointed_at":1800000000.0,"checkpoint_due":false,"last_checkpoint":"cp_cfe0iav7v9ttd2fr_2","last_sound_checkpoint":"cp_cfe0iav7v9ttd2fr_2","recovering_from":null,"channel":"C0APPROVALS","card":{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001300","thread_ts":"1800000000.001300"},"version":1,"drawn_at":1800000020.0,"redraw_at":null,"nudged_at":0.0}','default');
INSERT INTO "tasks" VALUES('task_cfe0iavdj5e41dr7','shop',NULL,NULL,'C0APPROVALS','1800000000.001500',NULL,NULL,8,'3ece0d0f30be10c5a0ab35f42efe2c128319407dde0853519e4404f82a7ecb4d','{"id":"task_cfe0iavdj5e41dr7","caller":"shop","policy":"default","title":"Tune search","created_at":1800000000.0,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":1.0,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"first_limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":1.0,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"key":null,"parent":null,"depth":0,"in_scope_paths":null,"ending":null,"ended_at":null,"stop":null,"released":false,"pause":null,"inherited_pause":null,"open_requests":["req_cfe0iavfm00mb7hu"],"raised":["req_cfe0iavfm00mb7hu","cost"],"attempt":1,"started_as":1,"recent_calls":[],"instructions":[],"taken":0,"iteration":1,"ladder_from":0,"advice":"retry","cost":1.5,"halt_cost":null,"warned":true,"escalated":1,"lead_told_at_budget":1.0,"errors":[],"alike":0,"likeness":1.0,"best":{"tests_passing":null,"error_count":null,"coverage":null},"flat":0,"measured":false,"phases":[],"done":[],"timeline":[],"waved_through":[],"worked":0.0,"working_since":null,"heard_at":1800000000.0,"checkpoints":1,"checkpointed_at":1800000000.0,"checkpoint_due":false,"last_checkpoint":"cp_cfe0iavdj5e41dr7_1","last_sound_checkpoint":"cp_cfe0iavdj5e41dr7_1","recovering_from":null,"channel":"C0APPROVALS","card":{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001500","thread_ts":"1800000000.001500"},"version":1,"drawn_at":1800000000.0,"redraw_at":null,"nudged_at":0.0}','default');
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
INSERT INTO "tokens" VALUES('9147cd5fe8e4484f7b873c27a0b920c5aaeb6b1c1dffffced19d6d5bbef53440','shop',NULL,'default',NULL,1800000000.0,NULL,NULL);
INSERT INTO "tokens" VALUES('9f45d6a4d0882967456a5cd749963862e90ea335950202ee5457abe5611c1b5a','shop',NULL,'default pair',NULL,1796544000.0,NULL,NULL);
INSERT INTO "tokens" VALUES('8c37565392e3e73a7223ec27b6f6d99bdd6a068d3f7d70d2a6a77d1ecd253202','ana','U0ANA',NULL,NULL,1796544000.0,NULL,NULL);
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
INSERT INTO "sqlite_sequence" VALUES('outbox',20);
COMMIT;
