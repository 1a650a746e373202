SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.cards (
    channel character varying NOT NULL,
    ts character varying NOT NULL,
    thread_ts character varying NOT NULL,
    request_id character varying NOT NULL,
    lineage character varying NOT NULL,
    target character varying NOT NULL
);
CREATE TABLE public.checkpoints (
    id character varying NOT NULL,
    task_id character varying NOT NULL,
    number integer NOT NULL,
    type character varying NOT NULL,
    name character varying NOT NULL,
    at double precision NOT NULL,
    state text NOT NULL
);
CREATE TABLE public.contents (
    request_id character varying NOT NULL,
    digest character varying NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.events (
    id bigint NOT NULL,
    chain character varying NOT NULL,
    seq integer NOT NULL,
    at double precision NOT NULL,
    type character varying NOT NULL,
    payload text,
    payload_hash character varying NOT NULL,
    hash character varying NOT NULL,
    seal integer
);
CREATE SEQUENCE public.events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.events_id_seq OWNED BY public.events.id;
CREATE TABLE public.leases (
    name character varying NOT NULL,
    holder character varying NOT NULL
);
CREATE TABLE public.logins (
    hash character varying NOT NULL,
    kind character varying NOT NULL,
    person character varying NOT NULL,
    token character varying,
    expires_at double precision NOT NULL
);
CREATE TABLE public.marks (
    name character varying NOT NULL,
    at double precision NOT NULL
);
CREATE TABLE public.outbox (
    id bigint NOT NULL,
    about character varying NOT NULL,
    lane character varying NOT NULL,
    rank integer NOT NULL,
    body text NOT NULL,
    not_before double precision NOT NULL,
    failures integer NOT NULL,
    attempted_at double precision,
    error character varying,
    created_at double precision DEFAULT '0'::double precision NOT NULL
);
CREATE SEQUENCE public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.outbox_id_seq OWNED BY public.outbox.id;
CREATE TABLE public.replies (
    channel character varying NOT NULL,
    ts character varying NOT NULL,
    about character varying NOT NULL,
    edited_at double precision NOT NULL
);
CREATE TABLE public.requests (
    id character varying NOT NULL,
    caller character varying NOT NULL,
    key character varying,
    policy character varying NOT NULL,
    requested_by character varying,
    status character varying NOT NULL,
    escalated integer NOT NULL,
    deadline double precision,
    due_at double precision,
    expires_at double precision,
    ended_at double precision,
    chain_length integer NOT NULL,
    chain_head character varying NOT NULL,
    state text NOT NULL,
    kind character varying DEFAULT 'approval'::character varying NOT NULL,
    action character varying,
    assignees character varying,
    votes character varying,
    created_at double precision DEFAULT '0'::double precision NOT NULL,
    triggers character varying
);
CREATE TABLE public.seals (
    number integer NOT NULL,
    at double precision NOT NULL,
    hash character varying NOT NULL
);
CREATE TABLE public.summaries (
    target character varying NOT NULL,
    channel character varying NOT NULL,
    ts character varying
);
CREATE TABLE public.tasks (
    id character varying NOT NULL,
    caller character varying NOT NULL,
    key character varying,
    parent character varying,
    channel character varying,
    ts character varying,
    due_at double precision,
    ended_at double precision,
    chain_length integer NOT NULL,
    chain_head character varying NOT NULL,
    state text NOT NULL,
    policy character varying DEFAULT 'default'::character varying NOT NULL
);
CREATE TABLE public.tokens (
    hash character varying NOT NULL,
    name character varying NOT NULL,
    person character varying,
    policies character varying,
    requested_by character varying,
    created_at double precision NOT NULL,
    expires_at double precision,
    revoked_at double precision
);
CREATE TABLE public.turns (
    id bigint NOT NULL,
    name character varying NOT NULL,
    until double precision NOT NULL,
    calls integer NOT NULL
);
CREATE SEQUENCE public.turns_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.turns_id_seq OWNED BY public.turns.id;
CREATE TABLE public.undelivered (
    id bigint NOT NULL,
    about character varying NOT NULL,
    lane character varying NOT NULL,
    body text NOT NULL,
    failures integer NOT NULL,
    error character varying NOT NULL,
    created_at double precision NOT NULL,
    given_up_at double precision NOT NULL
);
ALTER TABLE ONLY public.events ALTER COLUMN id SET DEFAULT nextval('public.events_id_seq'::regclass);
ALTER TABLE ONLY public.outbox ALTER COLUMN id SET DEFAULT nextval('public.outbox_id_seq'::regclass);
ALTER TABLE ONLY public.turns ALTER COLUMN id SET DEFAULT nextval('public.turns_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('4');
INSERT INTO public.cards VALUES ('C0APPROVALS', '1796544000.000100', '1796544000.000100', 'req_cfe0ic9tb7oip2k8', 'req_cfe0ic9tb7oip2k8', 'C0APPROVALS');
INSERT INTO public.cards VALUES ('C0APPROVALS', '1800000000.000100', '1800000000.000100', 'req_cfe0icba5bih7mqu', 'req_cfe0icba5bih7mqu', 'C0APPROVALS');
INSERT INTO public.cards VALUES ('C0APPROVALS', '1800000000.000200', '1800000000.000200', 'req_cfe0icbjglapq3fs', 'req_cfe0icbjglapq3fs', 'C0APPROVALS');
INSERT INTO public.cards VALUES ('C0APPROVALS', '1800000000.000300', '1800000000.000300', 'req_cfe0icbs21c2d9oq', 'req_cfe0icbs21c2d9oq', 'C0APPROVALS');
INSERT INTO public.cards VALUES ('C0APPROVALS', '1800000000.000400', '1800000000.000400', 'req_cfe0icc2qd5dd7v9', 'req_cfe0icc2qd5dd7v9', 'C0APPROVALS');
INSERT INTO public.cards VALUES ('C0APPROVALS', '1800000000.000700', '1800000000.000700', 'req_cfe0iccer0nbavbs', 'req_cfe0iccer0nbavbs', 'C0APPROVALS');
INSERT INTO public.cards VALUES ('C0APPROVALS', '1800000000.001000', '1800000000.001000', 'req_cfe0iccpik6dsvb1', 'req_cfe0iccpik6dsvb1', 'C0APPROVALS');
INSERT INTO public.cards VALUES ('C0APPROVALS', '1800000000.001700', '1800000000.001700', 'req_cfe0icdme32dd0ji', 'req_cfe0icdme32dd0ji', 'C0APPROVALS');
INSERT INTO public.checkpoints VALUES ('cp_cfe0icd6abs7q252_1', 'task_cfe0icd6abs7q252', 1, 'phase', 'start', 1800000000, '{}');
INSERT INTO public.checkpoints VALUES ('cp_cfe0icd6abs7q252_2', 'task_cfe0icd6abs7q252', 2, 'phase', 'build', 1800000000, '{"branch":"pay"}');
INSERT INTO public.checkpoints VALUES ('cp_cfe0icdg9vqvl6l6_1', 'task_cfe0icdg9vqvl6l6', 1, 'phase', 'start', 1800000000, '{}');
INSERT INTO public.contents VALUES ('req_cfe0ic9tb7oip2k8', '53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267', '{"caller":"shop","policy":"default","title":"(dropped by retention)","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO public.contents VALUES ('req_cfe0icba5bih7mqu', '9198a74ab309f1bd946567fa61b9ca585c3ccff3a7d97a7597fa9fa74ddd9978', '{"caller":"shop","policy":"default","title":"Deploy 1.4?","kind":"approval","reason":"","details":"3 migrations","args":{"version":"1.4"},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO public.contents VALUES ('req_cfe0icbjglapq3fs', '2217219406c23403913c5bc44fa318569cab6c90c0c95b631911280c5502310a', '{"caller":"shop","policy":"default","title":"Drop the old index?","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO public.contents VALUES ('req_cfe0icbs21c2d9oq', '7e9ca43d7adb4ff6d673b4e0efdc9ac1cbb65d2cedefd04ffc8cdaceb665862a', '{"caller":"shop","policy":"default","title":"Send the newsletter?","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO public.contents VALUES ('req_cfe0icc2qd5dd7v9', '86864c2a163571f23405dbbc08bc7270ba41d233ed4aa1980131fb3063db5701', '{"caller":"shop","policy":"pair","title":"Refund 80 EUR?","kind":"approval","reason":"","details":"","args":{"amount":80},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO public.contents VALUES ('req_cfe0iccer0nbavbs', '309c242a094f6745416827a3f531d0a9bae7241330ade3e2d4f4a83da91e3543', '{"caller":"shop","policy":"default","title":"Restart the workers?","kind":"approval","reason":"","details":"","args":{"pool":"eu"},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO public.contents VALUES ('req_cfe0iccpik6dsvb1', '0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272', '{"caller":"shop","policy":"default","title":"Clear the cache?","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO public.contents VALUES ('req_cfe0icdme32dd0ji', 'bad770e41f88ca56f0405faaf217e37f9631bb50f63b5dce241c16a6dd30b7bd', '{"caller":"shop","policy":"default","title":"Tune search","kind":"cost","reason":"It has spent 1.50 of its budget of 1.00.","details":"","args":{},"facts":{"spent":1.5,"limit":1.0,"estimate":3.0},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":"task_cfe0icdg9vqvl6l6","metadata":{},"triggers":[]}');
INSERT INTO public.contents VALUES ('req_cfe0icecv23cdef0', '9bab1d7899f8f6c43172a3112ab22d3f1c3fcb1bc02db6481abe5270fc07c2d5', '{"caller":"shop","policy":"default","title":"Scale down staging?","kind":"approval","reason":"","details":"","args":{},"facts":{},"choices":[],"form":[],"editable":[],"links":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"task_id":null,"metadata":{},"triggers":[]}');
INSERT INTO public.events VALUES (1, 'lone_7a31aa818e331af0049f', 1, 1800000000, 'token_created', '{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"6e75ee82a21a","name":"shop","person":null,"policies":"default"}', '9907c0f09bb5b5af64b7049d1c6f461586a82c08d606edc9ac8cb4762f221036', '75db4fd4bfe0e959d381a51e1136d905b5c2db14b32d23f7ec6f7fd93bf1fea6', 1);
INSERT INTO public.events VALUES (2, 'lone_7b5fdb05972b02e01637', 1, 1796544000, 'token_created', '{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"facabab38159","name":"shop","person":null,"policies":"default pair"}', '281ccf24e1895f4ee7d6aca1979767dadefdf4d29e3fddf9a85c81b67e99397b', '75123072966e8ca486f6a1f0ddbdb0981a40579b469f8de1d395fa05d0eee885', 2);
INSERT INTO public.events VALUES (3, 'lone_9e2c897043a805d4ddf0', 1, 1796544000, 'token_created', '{"actor":{"type":"system","id":"operator"},"surface":"cli","token":"d59b5d16b8bb","name":"ana","person":"U0ANA","policies":null}', '5c6ca2031dc20f929314780c4149a178585390865818fb86c200dd38c83a497d', 'a3f201e3a253d635746532e53d07d329f87913025d021e15f18876ffb3a76486', 3);
INSERT INTO public.events VALUES (5, 'req_cfe0ic9tb7oip2k8', 2, 1796544000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1796544000.000100"}', 'bd7b81e321d6e463e90a5929c75cbb86dec5ba6e665396e246f5441ca3136f5c', '31d0eb436d2cc309e43d114c33efcd8836605ce5962a6db55bf398c353815a1d', 4);
INSERT INTO public.events VALUES (6, 'req_cfe0ic9tb7oip2k8', 3, 1796544000, 'decided', '{"actor":{"type":"user","id":"U0ANA"},"surface":"slack","status":"approved","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0ANA","operator_role":"approver","decision":"approve","rationale":null,"digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267"}', '4645c997c3f8d3df6373e1c363c026814711368fe2a41e9da9129d36ce4b2d23', '17c2d039bb8a030f9be2b29614810e5abcbe28a392b6d9ff39f569f158622aa9', 4);
INSERT INTO public.events VALUES (7, 'req_cfe0ic9tb7oip2k8', 4, 1796544000, 'claimed', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"approved","digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267"}', 'c2de81b7e3f5f5ee4f889492013944cd8ec83d8cc1d2004429d873c3d3db3e01', 'aae44230a39311cd44b768924246c21fbe842c9c2af853b45551672f4992ec56', 4);
INSERT INTO public.events VALUES (4, 'req_cfe0ic9tb7oip2k8', 1, 1796544000, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":null,"kind":"approval","policy":"default","digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null,"words_dropped":true}', '94e83f7d54c0747dbb1f930bac3667984f7cf5cc58ca818c7b8208991718aa00', '34f66ae7e68b14986a74152132c814e4963b46fcd694b2b770658ee59c204ca9', 4);
INSERT INTO public.events VALUES (8, 'req_cfe0ic9tb7oip2k8', 5, 1798272000, 'result', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"approved","ok":true,"text":"Rotated 12 keys"}', 'de7ebc8b12b78ad444df246fd510a5b1b81f49d2397140d8942e6759fcaaa59c', 'cb28d417362a162abb246e0405b12851c109d299779ab93f89ec590684a9c432', 5);
INSERT INTO public.events VALUES (9, 'req_cfe0ic9tb7oip2k8', 6, 1800000000, 'payloads_dropped', '{"actor":{"type":"system","id":"hitl"},"surface":"system","keep_days":30,"through":4,"records":1,"remains":"6f63efd8f4ec213bda3d80ed926824eb71290eef329c93f6e4fa2ea346c73c15","stand_in":"c0c7c7aa95a98a23860eb38add3c07a7b7c2f7bc48ea551b0def480340cb2216"}', '75fd69e34036ec6d5f1acef1094741bee435f311f3273e12e1564d519dc5db88', '00ac1dbd59e4bf75ddb088a78f7bce8b115185c701474a2da5a8d26a660a9f40', 5);
INSERT INTO public.events VALUES (10, 'req_cfe0icba5bih7mqu', 1, 1800000000, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Deploy 1.4?","kind":"approval","policy":"default","digest":"9198a74ab309f1bd946567fa61b9ca585c3ccff3a7d97a7597fa9fa74ddd9978","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}', 'cc0290903b9b473dfebca081072c5045283070021799bdb70a42a94d1b6be44a', '27274a228d59fdd86d454a43cf18db8a9d75a3d0301510dfca8d4a6ffd9eedcc', 6);
INSERT INTO public.events VALUES (11, 'req_cfe0icba5bih7mqu', 2, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100"}', 'c9a4e7446454601a17fd86555f7e65e29c8ac8b1cee17c7723d50df1946f98f8', 'bb3a052b0e2657ef9c25d9851444d44fb6f6978651a60257eceea496328d9f54', 6);
INSERT INTO public.events VALUES (12, 'req_cfe0icbjglapq3fs', 1, 1800000000, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Drop the old index?","kind":"approval","policy":"default","digest":"2217219406c23403913c5bc44fa318569cab6c90c0c95b631911280c5502310a","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}', '2e4d990845637bfcc4e03118749dad7fecdd6fd900e4a9517d43e176d8999db5', '6da476e0ee19b00878e6496cfbae155aac0737ab3de0b32e216cb547a1e3c010', 6);
INSERT INTO public.events VALUES (13, 'req_cfe0icbjglapq3fs', 2, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000200"}', '192bc9d00d05c0a5b911bb61869e5f58bb6401bda891b667035dbe5a25e994b6', '5b094ba4a1754124b221f7b919b5dfbadc4141b0ebf39611ec5e79932ea11829', 6);
INSERT INTO public.events VALUES (14, 'req_cfe0icbs21c2d9oq', 1, 1800000000, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Send the newsletter?","kind":"approval","policy":"default","digest":"7e9ca43d7adb4ff6d673b4e0efdc9ac1cbb65d2cedefd04ffc8cdaceb665862a","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}', '1f795390c4cf0f0ade47164117530c40f048748cb70017927a04595559ecc980', '490cd2739db0e6bec1a3182de184483b4aa14f0866d29421427649a93b3cbadc', 6);
INSERT INTO public.events VALUES (15, 'req_cfe0icbs21c2d9oq', 2, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000300"}', '8d13da0128c3964f7f624d95c56967a60e902d521d378bccffe4dcfd157753b1', 'f98f4990ef4d0aedd1765654dcac41146e49879bcec5f152010c798341fc674f', 6);
INSERT INTO public.events VALUES (16, 'req_cfe0icc2qd5dd7v9', 1, 1800000000, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Refund 80 EUR?","kind":"approval","policy":"pair","digest":"86864c2a163571f23405dbbc08bc7270ba41d233ed4aa1980131fb3063db5701","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}', '4e1175aa8f1a84c955392396a267fe9decab0c6926c575c5ac2a0cd44192fd66', 'f46938d85f3573ddbf2e59e19fd0938ab80ec86d417bafb9b5a80e7649a0c552', 6);
INSERT INTO public.events VALUES (17, 'req_cfe0icc2qd5dd7v9', 2, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400"}', '785e645e2c139693170d1ea133476845bc33f961623d76bc9ce3570ddf1485b6', 'c5bf0768d27983ecee2a32aede518787c30e348c589098d066fbfb055befe2b7', 6);
INSERT INTO public.events VALUES (18, 'req_cfe0icc2qd5dd7v9', 3, 1800000000, 'voted', '{"actor":{"type":"user","id":"U0ANA"},"surface":"slack","status":"pending","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:pair","operator_id":"U0ANA","operator_role":"approver","decision":"approve","rationale":null,"digest":"86864c2a163571f23405dbbc08bc7270ba41d233ed4aa1980131fb3063db5701"}', '7734b97706644b9f5a53785944f1afbf772637a749e0e4efcaa6d85897067adb', 'fae4377d26acc6c58b5511092bc4f548e5a47f511566ab97adef3f402753cd54', 6);
INSERT INTO public.events VALUES (19, 'req_cfe0iccer0nbavbs', 1, 1800000000, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Restart the workers?","kind":"approval","policy":"default","digest":"309c242a094f6745416827a3f531d0a9bae7241330ade3e2d4f4a83da91e3543","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}', 'fc91aa68986bd4003aff4720a30724db3b26d083dca80a2c4e03d9e2bf4a17fb', '889cd024c28a94199cfce912a0ecf96aa7dce6936accd9f7b9a7a73abeae714b', 6);
INSERT INTO public.events VALUES (20, 'req_cfe0iccer0nbavbs', 2, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000700"}', '22f2b4811e3a16a6861d5750c976f21535862fd203339c34f5418d1e0c56ee45', 'd80b026228a993e41b6220acadd89c4b2b70fbebdab284d9dc738b15e3b14b87', 6);
INSERT INTO public.events VALUES (21, 'req_cfe0iccer0nbavbs', 3, 1800000000, 'decided', '{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"approved","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0BEN","operator_role":"approver","decision":"approve","rationale":null,"digest":"309c242a094f6745416827a3f531d0a9bae7241330ade3e2d4f4a83da91e3543"}', 'aeb8b915b62185f30d45993bcd7d4d8e87690f60f0c685fae61446df8a57cbee', '43dd873054439ee45fe5beb34840f8eb242b4f39572c120002cf3f0a5931f2e8', 6);
INSERT INTO public.events VALUES (22, 'req_cfe0iccpik6dsvb1', 1, 1800000000, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Clear the cache?","kind":"approval","policy":"default","digest":"0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}', '9b17e30e5a8688eede4e4a63ac425b61c5a7862e4653170d09447c0001cff4d7', '9279bbc23319bcd32996762dc8b7c74ce6cd6f88a764b16d9d22782d074877fa', 6);
INSERT INTO public.events VALUES (23, 'req_cfe0iccpik6dsvb1', 2, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001000"}', 'e0ccd1db486ef8cc182212c786f06e19100638d469f111380af709ce724bd1fb', 'e6d203bc996d489a2dbbf52587a48b1a30e9cd898da30e7f7e856f51ac696d94', 6);
INSERT INTO public.events VALUES (24, 'req_cfe0iccpik6dsvb1', 3, 1800000000, 'decided', '{"actor":{"type":"user","id":"U0BEN"},"surface":"slack","status":"approved","workflow_id":null,"packet_id":null,"checkpoint_trigger_reason":"policy:default","operator_id":"U0BEN","operator_role":"approver","decision":"approve","rationale":null,"digest":"0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272"}', '4dbf0a0952bef5ad56106ef74c1f5cab567d81caa4e1b2dd228fb76c6f0bdf40', '926afda5f3da10b2d7c0b398ae6a7cf5b9e45e1b38e45009c3ea7ef4929d4c8b', 6);
INSERT INTO public.events VALUES (25, 'req_cfe0iccpik6dsvb1', 4, 1800000000, 'claimed', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"approved","digest":"0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272"}', '2d72c04592284e94e6f7879b32665fc85731f6cf0991731194cac0b527fab554', '48ef8ed0da70b573dd4eae89da266855402f1ea927d01d3a3690d321d1468ed8', 6);
INSERT INTO public.events VALUES (26, 'task_cfe0icd6abs7q252', 1, 1800000000, 'task_started', '{"actor":{"type":"caller","id":"shop"},"surface":"api","title":"Add payments","policy":"default","parent":null,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800,"budget":10.0,"warn_at":0.8,"halt_at":0.95,"silence":600,"checkpoint_every":300,"no_escalation":false},"in_scope_paths":null}', '8effa56b77856696c1e2eee65093e434ea085283680383553f462d97baa7e503', 'b90b0077fec5b7f9c5113a966a75469be079504bea69ef35e4b3f0499f61b522', 6);
INSERT INTO public.events VALUES (27, 'task_cfe0icd6abs7q252', 2, 1800000000, 'checkpoint', '{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfe0icd6abs7q252_1","checkpoint_type":"phase","name":"start"}', '8faf2d3b688b4f61b5d5695d666bef974b81503f87630beddac5e7ec3e1828e9', 'a98dea9287ee15ca7086399c1efc1250048ce277c1ecbd7bd908d80f09252fb9', 6);
INSERT INTO public.events VALUES (28, 'task_cfe0icd6abs7q252', 3, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","channel":"C0APPROVALS","ts":"1800000000.001300"}', '6fd61f07eace427132b7d2135799c5de531d13e670eaa80ebe63cbf11f4832b7', '338a80c42f2c4e8ca1eb1314780d76e645faf5eb8fccebf57480fe2faaeeea1c', 6);
INSERT INTO public.events VALUES (29, 'task_cfe0icd6abs7q252', 4, 1800000000, 'reported', '{"actor":{"type":"caller","id":"shop"},"surface":"api","iteration":1,"cost":2.5}', 'b4702e8061ca0834d2b63025d94fb7e3d9670f355a9a0cfc183005ef48f57d54', 'ed0269780eb5930be463821c6b2cac86eee54b4a83e51679ce6441eb413d35b0', 6);
INSERT INTO public.events VALUES (30, 'task_cfe0icd6abs7q252', 5, 1800000000, 'checkpoint', '{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfe0icd6abs7q252_2","checkpoint_type":"phase","name":"build"}', '736224343f616bddb90203494a856ced6107c7ca5fe936373b7f985203f492eb', 'adca616600f5abd160c47e36d93a2dd60e1726ef72f02ccd21a36224e1a6e028', 6);
INSERT INTO public.events VALUES (31, 'task_cfe0icd6abs7q252', 6, 1800000000, 'steered', '{"actor":{"type":"user","id":"U0BEN"},"surface":"thread","action":"feedback","by":"U0BEN","text":"smaller commits","checkpoint":null}', '7a869ab6f2041d7db80d6cb3eb7c616aa7db32ee9972d986c8174243e77c4f1f', 'db3a3661b8b5eb60032222151580b18a15adb0450825696bb3e2f8370f5303db', 6);
INSERT INTO public.events VALUES (32, 'task_cfe0icdg9vqvl6l6', 1, 1800000000, 'task_started', '{"actor":{"type":"caller","id":"shop"},"surface":"api","title":"Tune search","policy":"default","parent":null,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800,"budget":1.0,"warn_at":0.8,"halt_at":0.95,"silence":600,"checkpoint_every":300,"no_escalation":false},"in_scope_paths":null}', 'de68fbdd09a955aedb48f87454b3bc9adfa38f6b7d9d7c19196c382c9b51b4b6', '4be18fefc59b188d5a302ed432968d7b0e4496bb1de7952d8dee96bc83599031', 6);
INSERT INTO public.events VALUES (33, 'task_cfe0icdg9vqvl6l6', 2, 1800000000, 'checkpoint', '{"actor":{"type":"system","id":"hitl"},"surface":"system","checkpoint":"cp_cfe0icdg9vqvl6l6_1","checkpoint_type":"phase","name":"start"}', '913793e5fe9eb23bf3653792b61ef3f61bac0519cde526004f90ebee3aa7c90e', '46c3536bfd69ee06615f063a567451ff73d05b07f50e1264e96f65b5f06029bb', 6);
INSERT INTO public.events VALUES (34, 'task_cfe0icdg9vqvl6l6', 3, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","channel":"C0APPROVALS","ts":"1800000000.001500"}', 'd9a0562126a4573dbe9be83178085f7c3f5654005d5a15b21e86fb839dd80980', '853c662cc3c9f670211166cf7a700abfe68c6f880082560415180e614911f01d', 6);
INSERT INTO public.events VALUES (35, 'task_cfe0icdg9vqvl6l6', 4, 1800000000, 'reported', '{"actor":{"type":"caller","id":"shop"},"surface":"api","iteration":1,"cost":1.5}', 'a0ef604ba63115d7367b0d7f63653e961df18d96d4557690e87170ac23f94988', '5f2dde48035bcff44d7f7b81eabddde7db07d3f0d4013c546163466a7f495cc6', 6);
INSERT INTO public.events VALUES (36, 'task_cfe0icdg9vqvl6l6', 5, 1800000000, 'cost_warning', '{"actor":{"type":"system","id":"hitl"},"surface":"system","cost":1.5,"budget":1.0}', '5cfc37fc2aa1bbf09e67d1d2fd9f39ad61641f4b0d9618c22ec0a04bb319517c', '8521a8612433680e0a32fca027414c20a5c716eb8c2a69a36c7f23eb94385a31', 6);
INSERT INTO public.events VALUES (37, 'task_cfe0icdg9vqvl6l6', 6, 1800000000, 'over_budget', '{"actor":{"type":"system","id":"hitl"},"surface":"system","cost":1.5,"budget":1.0,"to":[]}', 'ed0191c129faecd54b42d87223805df0ea17db2197b5867b8f43b3f6a7dce85c', '5c3d4d09c7ce714a8788eb5408e76e9d222fceb560b2e16dcb6b35f0173dc296', 6);
INSERT INTO public.events VALUES (38, 'task_cfe0icdg9vqvl6l6', 7, 1800000000, 'detected', '{"actor":{"type":"system","id":"hitl"},"surface":"system","condition":"cost","reason":"It has spent 1.50 of its budget of 1.00.","response":"pause","iteration":1}', 'd1662c84c686e3fc40afb448bdfa8b1a9e362e75b8e984d20e06ffdc219200a6', 'cd8f64a6336df1d88cfc304f0fa07b5ce4a42efd28f9c75de15a5c018ff2a40b', 6);
INSERT INTO public.events VALUES (39, 'req_cfe0icdme32dd0ji', 1, 1800000000, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"system","status":"pending","title":"Tune search","kind":"cost","policy":"default","digest":"bad770e41f88ca56f0405faaf217e37f9631bb50f63b5dce241c16a6dd30b7bd","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}', '52aa996bc89aee25667331cf81c4ed2a18781457e1a2b93fdfa96b9d9d88db01', 'f504404388472dbf67c0816ea8da131a15cdc8341f5cff107f5486374e8f235b', 6);
INSERT INTO public.events VALUES (40, 'task_cfe0icdg9vqvl6l6', 8, 1800000000, 'asked', '{"actor":{"type":"system","id":"hitl"},"surface":"system","request":"req_cfe0icdme32dd0ji","condition":"cost"}', '797394ceca200d78b8444d9e65b1c6dad044150dc8b525e2e6fa53e535e7c81a', '3eca70ca951d1a0bdbb9b9522e1188c701778a03a00d185832c41993c1fa5261', 6);
INSERT INTO public.events VALUES (41, 'req_cfe0icdme32dd0ji', 2, 1800000000, 'posted', '{"actor":{"type":"system","id":"hitl"},"surface":"system","status":"pending","to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001700"}', '9f1aa5eb3bc41d5f80005c29fa70708d5a7ee59c1904ad8efffa245ec729e065', '604036e4fb67af995e70ad60f00fb39a1902033170cdb322cedc7c9047bceea4', 6);
INSERT INTO public.events VALUES (42, 'req_cfe0icecv23cdef0', 1, 1800000020, 'created', '{"actor":{"type":"caller","id":"shop"},"surface":"api","status":"pending","title":"Scale down staging?","kind":"approval","policy":"default","digest":"9bab1d7899f8f6c43172a3112ab22d3f1c3fcb1bc02db6481abe5270fc07c2d5","triggers":[],"requested_by":null,"revises":null,"workflow_id":null,"packet_id":null}', 'c77f83f0eba0eb1d44dac15b079c8a318594df5ee7927531fc1ed4b806091f42', '1c2e158a056af4494d9f07b5c6241bdd68dbc41b470ba3a9d978c5cc9bdfe70b', 6);
INSERT INTO public.marks VALUES ('retention:again:lone_7a31aa818e331af0049f', 1802592000);
INSERT INTO public.marks VALUES ('retention:walked', 7);
INSERT INTO public.marks VALUES ('heardbdb9e7d9', 1800000020);
INSERT INTO public.outbox VALUES (20, 'req_cfe0icecv23cdef0', 'post:C0APPROVALS', 0, '{"to":"C0APPROVALS","type":"post"}', 1800000020.5, 1, NULL, 'chat.postMessage: service_unavailable', 1800000020);
INSERT INTO public.replies VALUES ('C0APPROVALS', '1800000000.001400', 'task_cfe0icd6abs7q252', 0);
INSERT INTO public.requests VALUES ('req_cfe0ic9tb7oip2k8', 'shop', 'auto:6c0cba4b95bc3b8cad7ac63b1e4202ad', 'default', NULL, 'approved', 0, NULL, NULL, NULL, 1796544000, 6, '00ac1dbd59e4bf75ddb088a78f7bce8b115185c701474a2da5a8d26a660a9f40', '{"id":"req_cfe0ic9tb7oip2k8","caller":"shop","policy":"default","kind":"approval","digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267","created_at":1796544000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:6c0cba4b95bc3b8cad7ac63b1e4202ad","fingerprint":"32e61713379647b77d2601990d23c3645dddbefbd75715493bbbd88b5e48e568","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0ic9tb7oip2k8","status":"approved","votes":["U0ANA"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":"53ac88262348f06260afd4cb31a2741aedf39e68cd51a33e8a7f19dae07fd267","feedback":[],"outcome":{"at":1796544000.0,"by":"U0ANA","choice":"approve","comment":null,"values":null},"valid_until":1796547600.0,"withdrawn":false,"claimed_at":1796544000.0,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1796544000.0,"excused_until":1796544000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1796544000.000100","thread_ts":"1796544000.000100"}],"posting":[],"posts_failing":false,"version":2}', 'approval', NULL, NULL, 'U0ANA', 1796544000, NULL);
INSERT INTO public.requests VALUES ('req_cfe0icba5bih7mqu', 'shop', 'open', 'default', NULL, 'pending', 0, 1800003600, 1800000900, NULL, NULL, 2, 'bb3a052b0e2657ef9c25d9851444d44fb6f6978651a60257eceea496328d9f54', '{"id":"req_cfe0icba5bih7mqu","caller":"shop","policy":"default","kind":"approval","digest":"9198a74ab309f1bd946567fa61b9ca585c3ccff3a7d97a7597fa9fa74ddd9978","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"open","fingerprint":"db631932e73551a970734665a4a6249cfd952d1325194356d64b0f0035dfc6c1","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0icba5bih7mqu","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000100","thread_ts":"1800000000.000100"}],"posting":[],"posts_failing":false,"version":0}', 'approval', NULL, NULL, NULL, 1800000000, NULL);
INSERT INTO public.requests VALUES ('req_cfe0icbjglapq3fs', 'shop', 'auto:51cffbc0e3afe51b0120b7dd2f3d85d8', 'default', NULL, 'pending', 0, 1800003600, 1800000900, NULL, NULL, 2, '5b094ba4a1754124b221f7b919b5dfbadc4141b0ebf39611ec5e79932ea11829', '{"id":"req_cfe0icbjglapq3fs","caller":"shop","policy":"default","kind":"approval","digest":"2217219406c23403913c5bc44fa318569cab6c90c0c95b631911280c5502310a","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:51cffbc0e3afe51b0120b7dd2f3d85d8","fingerprint":"83d0ff4d3482b3c58d809567edd2541875be28fd0f70a51510701239182bd8e1","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0icbjglapq3fs","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000200","thread_ts":"1800000000.000200"}],"posting":[],"posts_failing":false,"version":0}', 'approval', NULL, NULL, NULL, 1800000000, NULL);
INSERT INTO public.requests VALUES ('req_cfe0icbs21c2d9oq', 'shop', 'auto:6661d31ad930d8da1729d5dc9c760c60', 'default', NULL, 'pending', 0, 1800003600, 1800000900, NULL, NULL, 2, 'f98f4990ef4d0aedd1765654dcac41146e49879bcec5f152010c798341fc674f', '{"id":"req_cfe0icbs21c2d9oq","caller":"shop","policy":"default","kind":"approval","digest":"7e9ca43d7adb4ff6d673b4e0efdc9ac1cbb65d2cedefd04ffc8cdaceb665862a","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:6661d31ad930d8da1729d5dc9c760c60","fingerprint":"b937cb65a3e591d2dcd5eb00bb6409a5b4f74c89610126cc990be7c21e960720","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0icbs21c2d9oq","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000300","thread_ts":"1800000000.000300"}],"posting":[],"posts_failing":false,"version":0}', 'approval', NULL, NULL, NULL, 1800000000, NULL);
INSERT INTO public.requests VALUES ('req_cfe0icc2qd5dd7v9', 'shop', 'auto:507bd7a1272951ee2b5f68a91f259e0d', 'pair', NULL, 'pending', 0, 1800003600, 1800000900, NULL, NULL, 3, 'fae4377d26acc6c58b5511092bc4f548e5a47f511566ab97adef3f402753cd54', '{"id":"req_cfe0icc2qd5dd7v9","caller":"shop","policy":"pair","kind":"approval","digest":"86864c2a163571f23405dbbc08bc7270ba41d233ed4aa1980131fb3063db5701","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:507bd7a1272951ee2b5f68a91f259e0d","fingerprint":"971bf5d155df706e657b010c18f3c25bc8ea4048d6198e748b6d24a94b7c1411","action":null,"own_options":[],"editable":false,"quorum":2,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0icc2qd5dd7v9","status":"pending","votes":["U0ANA"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000400","thread_ts":"1800000000.000400"}],"posting":[],"posts_failing":false,"version":1}', 'approval', NULL, NULL, 'U0ANA', 1800000000, NULL);
INSERT INTO public.requests VALUES ('req_cfe0iccer0nbavbs', 'shop', 'unspent', 'default', NULL, 'approved', 0, NULL, NULL, NULL, 1800000000, 3, '43dd873054439ee45fe5beb34840f8eb242b4f39572c120002cf3f0a5931f2e8', '{"id":"req_cfe0iccer0nbavbs","caller":"shop","policy":"default","kind":"approval","digest":"309c242a094f6745416827a3f531d0a9bae7241330ade3e2d4f4a83da91e3543","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"unspent","fingerprint":"f6ac6c83cff982800daf1a0081a658d51c1845c1689b20d5b6ad442575bfb13b","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iccer0nbavbs","status":"approved","votes":["U0BEN"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":{"at":1800000000.0,"by":"U0BEN","choice":"approve","comment":null,"values":null},"valid_until":1800003600.0,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.000700","thread_ts":"1800000000.000700"}],"posting":[],"posts_failing":false,"version":1}', 'approval', NULL, NULL, 'U0BEN', 1800000000, NULL);
INSERT INTO public.requests VALUES ('req_cfe0iccpik6dsvb1', 'shop', 'auto:3e685c9bf9be02d5fa6a7128c332d879', 'default', NULL, 'approved', 0, NULL, NULL, NULL, 1800000000, 4, '48ef8ed0da70b573dd4eae89da266855402f1ea927d01d3a3690d321d1468ed8', '{"id":"req_cfe0iccpik6dsvb1","caller":"shop","policy":"default","kind":"approval","digest":"0e9da3240faf368e6a97dc321feb26b2596af9e31f91f00018f34cf9d5038272","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:3e685c9bf9be02d5fa6a7128c332d879","fingerprint":"c17fc89fda64f1c8644581723b1fb2b3eb98a0d0ca795c77b45a1ce3903860ed","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0iccpik6dsvb1","status":"approved","votes":["U0BEN"],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":{"at":1800000000.0,"by":"U0BEN","choice":"approve","comment":null,"values":null},"valid_until":1800003600.0,"withdrawn":false,"claimed_at":1800000000.0,"claim_nonce":"4b5bf72616335cc6dbc597a9a62622bf","result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001000","thread_ts":"1800000000.001000"}],"posting":[],"posts_failing":false,"version":1}', 'approval', NULL, NULL, 'U0BEN', 1800000000, NULL);
INSERT INTO public.requests VALUES ('req_cfe0icdme32dd0ji', 'shop', NULL, 'default', NULL, 'pending', 0, 1800003600, 1800000900, NULL, NULL, 2, '604036e4fb67af995e70ad60f00fb39a1902033170cdb322cedc7c9047bceea4', '{"id":"req_cfe0icdme32dd0ji","caller":"shop","policy":"default","kind":"cost","digest":"bad770e41f88ca56f0405faaf217e37f9631bb50f63b5dce241c16a6dd30b7bd","created_at":1800000000.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":null,"fingerprint":"06a9f11bcf265408ed88d0342741b68975fb269e17df8661099e6adb3cad07f5","action":null,"own_options":[{"id":"raise_limit","label":"Raise limit","status":"answered","effect":null,"prompt":null,"if_blank":null,"form":[{"name":"limit","label":"New limit","type":"number","required":true,"hint":"","initial":null,"choices":[],"least":null,"most":null,"above_facts":["limit","spent"],"above":1.5}],"recommended":false},{"id":"pause","label":"Pause","status":null,"effect":"pause","prompt":null,"if_blank":null,"form":[],"recommended":false},{"id":"continue","label":"Continue","status":"answered","effect":null,"prompt":null,"if_blank":null,"form":[],"recommended":false},{"id":"stop","label":"Stop","status":"answered","effect":null,"prompt":null,"if_blank":null,"form":[],"recommended":false}],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":"task_cfe0icdg9vqvl6l6","revises":null,"lineage":"req_cfe0icdme32dd0ji","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000000.0,"excused_until":1800000000.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001700","thread_ts":"1800000000.001700"}],"posting":[],"posts_failing":false,"version":0}', 'cost', NULL, NULL, NULL, 1800000000, NULL);
INSERT INTO public.requests VALUES ('req_cfe0icecv23cdef0', 'shop', 'auto:592147c460e6bae8e20464cabbbdf32e', 'default', NULL, 'pending', 0, 1800003620, 1800003620, NULL, NULL, 1, '1c2e158a056af4494d9f07b5c6241bdd68dbc41b470ba3a9d978c5cc9bdfe70b', '{"id":"req_cfe0icecv23cdef0","caller":"shop","policy":"default","kind":"approval","digest":"9bab1d7899f8f6c43172a3112ab22d3f1c3fcb1bc02db6481abe5270fc07c2d5","created_at":1800000020.0,"schedule":{"remind":900.0,"escalate":[],"timeout":3600.0,"action":"pause"},"key":"auto:592147c460e6bae8e20464cabbbdf32e","fingerprint":"955aac9c5712e6e98b0fdd9aaae0786de26276b5338451caa0121b29e1b4b251","action":null,"own_options":[],"editable":false,"quorum":1,"triggers":[],"requested_by":null,"workflow_id":null,"packet_id":null,"task_id":null,"revises":null,"lineage":"req_cfe0icecv23cdef0","status":"pending","votes":[],"assignees":[],"paused_by":null,"edited_by":[],"first_digest":null,"feedback":[],"outcome":null,"valid_until":null,"withdrawn":false,"claimed_at":null,"claim_nonce":null,"result":null,"told_too_late":[],"expires_at":null,"counted_from":1800000020.0,"excused_until":1800000020.0,"reminded":false,"escalated":0,"daily_reminder_at":null,"doubted":false,"unread_since":null,"read_at":0.0,"cards":[],"posting":["C0APPROVALS"],"posts_failing":false,"version":0}', 'approval', NULL, NULL, NULL, 1800000020, NULL);
INSERT INTO public.seals VALUES (1, 1800000000, 'bbad19c919395cfb7c01ca33332a125ff47e9ecc64807cdf5965285175009dab');
INSERT INTO public.seals VALUES (2, 1796544000, '4a34a65c93e5def28c72172501aa50aecfb549f3ff88de37569fa4fe989f17e4');
INSERT INTO public.seals VALUES (3, 1796544000, '4aaa33eaa4dc4177784f4c993466abc58bca75dc9e4f844dbc061165bffa557f');
INSERT INTO public.seals VALUES (4, 1798272000, '9a86cc3224ee13856dfe5db1feffcedb3f411cfc3acf1dd70c721e3d00806e25');
INSERT INTO public.seals VALUES (5, 1800000000, '46c20b87c7f6b4267beed5cc9e53580e88724813a23338e8ef27db4dd02160e3');
INSERT INTO public.seals VALUES (6, 1800000020, '81a731704f245f8535cadc101d46ed8df1c76003c884e65c16952dcd7e8c9c08');
INSERT INTO public.tasks VALUES ('task_cfe0icd6abs7q252', 'shop', 'pay', NULL, 'C0APPROVALS', '1800000000.001300', 1800000600, NULL, 6, 'db3a3661b8b5eb60032222151580b18a15adb0450825696bb3e2f8370f5303db', '{"id":"task_cfe0icd6abs7q252","caller":"shop","policy":"default","title":"Add payments","created_at":1800000000.0,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":10.0,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"first_limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":10.0,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"key":"pay","parent":null,"depth":0,"in_scope_paths":null,"ending":null,"ended_at":null,"stop":null,"released":false,"pause":null,"inherited_pause":null,"open_requests":[],"raised":null,"attempt":1,"started_as":1,"recent_calls":[],"instructions":[{"action":"feedback","text":"smaller commits","by":"U0BEN","checkpoint":null,"number":0,"call":null}],"taken":0,"iteration":1,"ladder_from":0,"advice":"retry","cost":2.5,"halt_cost":null,"warned":false,"escalated":0,"lead_told_at_budget":null,"errors":[],"alike":0,"likeness":1.0,"best":{"tests_passing":null,"error_count":null,"coverage":null},"flat":0,"measured":false,"phases":["build"],"done":[],"timeline":[],"waved_through":[],"worked":20.0,"working_since":1800000020.0,"heard_at":1800000000.0,"checkpoints":2,"checkpointed_at":1800000000.0,"checkpoint_due":false,"last_checkpoint":"cp_cfe0icd6abs7q252_2","last_sound_checkpoint":"cp_cfe0icd6abs7q252_2","recovering_from":null,"channel":"C0APPROVALS","card":{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001300","thread_ts":"1800000000.001300"},"version":1,"drawn_at":1800000020.0,"redraw_at":null,"nudged_at":0.0}', 'default');
INSERT INTO public.tasks VALUES ('task_cfe0icdg9vqvl6l6', 'shop', NULL, NULL, 'C0APPROVALS', '1800000000.001500', NULL, NULL, 8, '3eca70ca951d1a0bdbb9b9522e1188c701778a03a00d185832c41993c1fa5261', '{"id":"task_cfe0icdg9vqvl6l6","caller":"shop","policy":"default","title":"Tune search","created_at":1800000000.0,"limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":1.0,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"first_limits":{"max_iterations":10,"stuck_threshold":3,"similarity":0.9,"no_progress":5,"max_duration":1800.0,"budget":1.0,"warn_at":0.8,"halt_at":0.95,"silence":600.0,"checkpoint_every":300.0,"no_escalation":false},"key":null,"parent":null,"depth":0,"in_scope_paths":null,"ending":null,"ended_at":null,"stop":null,"released":false,"pause":null,"inherited_pause":null,"open_requests":["req_cfe0icdme32dd0ji"],"raised":["req_cfe0icdme32dd0ji","cost"],"attempt":1,"started_as":1,"recent_calls":[],"instructions":[],"taken":0,"iteration":1,"ladder_from":0,"advice":"retry","cost":1.5,"halt_cost":null,"warned":true,"escalated":1,"lead_told_at_budget":1.0,"errors":[],"alike":0,"likeness":1.0,"best":{"tests_passing":null,"error_count":null,"coverage":null},"flat":0,"measured":false,"phases":[],"done":[],"timeline":[],"waved_through":[],"worked":0.0,"working_since":null,"heard_at":1800000000.0,"checkpoints":1,"checkpointed_at":1800000000.0,"checkpoint_due":false,"last_checkpoint":"cp_cfe0icdg9vqvl6l6_1","last_sound_checkpoint":"cp_cfe0icdg9vqvl6l6_1","recovering_from":null,"channel":"C0APPROVALS","card":{"to":"C0APPROVALS","channel":"C0APPROVALS","ts":"1800000000.001500","thread_ts":"1800000000.001500"},"version":1,"drawn_at":1800000000.0,"redraw_at":null,"nudged_at":0.0}', 'default');
INSERT INTO public.tokens VALUES ('6e75ee82a21ac31874a6892e3f990130b7159a9242584d1146c5717f05af06de', 'shop', NULL, 'default', NULL, 1800000000, NULL, NULL);
INSERT INTO public.tokens VALUES ('facabab381591060be4721125f86592d5b2cd2c75d548bf97931c6c4a755b5ee', 'shop', NULL, 'default pair', NULL, 1796544000, NULL, NULL);
INSERT INTO public.tokens VALUES ('d59b5d16b8bb3f84fed51905632cf63285d574eaba09a963ee51771266aa9cae', 'ana', 'U0ANA', NULL, NULL, 1796544000, NULL, NULL);
INSERT INTO public.turns VALUES (1, 'conversations.list', 1798909102.893205, 1);
INSERT INTO public.turns VALUES (4, 'apps.connections.open', 1798909102.9097738, 1);
INSERT INTO public.turns VALUES (33, 'chat.postMessage', 1798909103.541036, 1);
INSERT INTO public.turns VALUES (35, 'chat.postMessage', 1798909103.550777, 1);
INSERT INTO public.turns VALUES (37, 'users.info', 1798909103.5617828, 1);
INSERT INTO public.turns VALUES (38, 'users.info', 1798909103.5647728, 1);
INSERT INTO public.turns VALUES (39, 'chat.update', 1798909103.5777879, 1);
INSERT INTO public.turns VALUES (40, 'chat.postMessage', 1798909103.5977418, 1);
INSERT INTO public.turns VALUES (41, 'C0APPROVALS', 1798909103.540439, 1);
SELECT pg_catalog.setval('public.events_id_seq', 42, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 20, true);
SELECT pg_catalog.setval('public.turns_id_seq', 41, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.cards
    ADD CONSTRAINT cards_pkey PRIMARY KEY (channel, ts);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.contents
    ADD CONSTRAINT contents_pkey PRIMARY KEY (request_id, digest);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_by_chain UNIQUE (chain, seq);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.logins
    ADD CONSTRAINT logins_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.replies
    ADD CONSTRAINT replies_pkey PRIMARY KEY (channel, ts);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_by_key UNIQUE (caller, key);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.seals
    ADD CONSTRAINT seals_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.summaries
    ADD CONSTRAINT summaries_pkey PRIMARY KEY (target);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.undelivered
    ADD CONSTRAINT undelivered_pkey PRIMARY KEY (id);
CREATE INDEX cards_by_lineage ON public.cards USING btree (lineage, target);
CREATE INDEX cards_by_thread ON public.cards USING btree (channel, thread_ts);
CREATE INDEX checkpoints_by_task ON public.checkpoints USING btree (task_id, number);
CREATE INDEX events_by_seal ON public.events USING btree (seal, id);
CREATE INDEX outbox_attempted ON public.outbox USING btree (lane) WHERE (attempted_at IS NOT NULL);
CREATE INDEX outbox_by_lane ON public.outbox USING btree (lane, rank, id);
CREATE INDEX outbox_by_subject ON public.outbox USING btree (about);
CREATE INDEX outbox_failing ON public.outbox USING btree (id) WHERE (error IS NOT NULL);
CREATE INDEX requests_assigned ON public.requests USING btree (ended_at) WHERE (assignees IS NOT NULL);
CREATE INDEX requests_by_action ON public.requests USING btree (action, id) WHERE (action IS NOT NULL);
CREATE INDEX requests_by_caller ON public.requests USING btree (caller, id);
CREATE INDEX requests_by_requester ON public.requests USING btree (requested_by, ended_at) WHERE (requested_by IS NOT NULL);
CREATE INDEX requests_due ON public.requests USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX requests_ended ON public.requests USING btree (policy, ended_at) WHERE (ended_at IS NOT NULL);
CREATE INDEX requests_expiring ON public.requests USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX requests_open ON public.requests USING btree (id, caller) WHERE (ended_at IS NULL);
CREATE INDEX tasks_by_card ON public.tasks USING btree (channel, ts);
CREATE INDEX tasks_by_key ON public.tasks USING btree (caller, key, id);
CREATE INDEX tasks_by_parent ON public.tasks USING btree (parent) WHERE (parent IS NOT NULL);
CREATE INDEX tasks_due ON public.tasks USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX tasks_ended ON public.tasks USING btree (policy, ended_at) WHERE (ended_at IS NOT NULL);
CREATE INDEX tasks_running ON public.tasks USING btree (id) WHERE (ended_at IS NULL);
CREATE INDEX turns_by_name ON public.turns USING btree (name);
ALTER TABLE ONLY public.cards
    ADD CONSTRAINT cards_request_id_fkey FOREIGN KEY (request_id) REFERENCES public.requests(id);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_task_id_fkey FOREIGN KEY (task_id) REFERENCES public.tasks(id);
ALTER TABLE ONLY public.contents
    ADD CONSTRAINT contents_request_id_fkey FOREIGN KEY (request_id) REFERENCES public.requests(id);
