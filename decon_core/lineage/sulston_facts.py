"""The embryonic lineage of C. elegans, as published by Sulston et al. 1983.

Division times are rounded per generation from Richards et al. 2013.

`DESCENT` gives each founder's divisions as nested pairs. The bracket is the axis: `( )` is
anterior then posterior, `[ ]` left then right, `{ }` dorsal then ventral. A word is a terminal
cell's name, and `!` marks a programmed death.
"""

# The early divisions, whose daughters have names of their own.
FOUNDING = {
    "P0": ("AB", "P1"),
    "P1": ("EMS", "P2"),
    "EMS": ("MS", "E"),
    "P2": ("C", "P3"),
    "P3": ("D", "P4"),
    "P4": ("Z2", "Z3"),
}

DESCENT = {
    "AB": """
        ([(((([([AINL !] (! ILshL)) [(! RMEL) (! RMER)]] ([[ILsoL AVDL] [! ILshDL]] [[ILshDR !]
        [AVDR ILsoR]])) ((([! AINR] (! ILshR)) (! (! CEPsoVR))) ((! (AVAR OLQsoVR)) ((RIAR !)
        ((IL1R !) IL2R))))) (((((AVHL !) (CANL OLLsoL)) ((RIAL !) ((IL1L !) IL2L))) ((! ((OLQDL
        !) URYDL)) (((IL1DL !) IL2DL) (AVJL CEPsoDL)))) (((! (RID !)) ((AVHR !) (CANR OLLsoR)))
        (((ALA RMED) ((OLQDR !) URYDR)) (((IL1DR !) IL2DR) (AVJR CEPsoDR)))))) ((((((e3VL m2VL)
        (m1VL !)) ((m2L !) (! MCL))) (((arcpost e2DL) (mc1DL m3L)) ((arc_ant arcpost) (hyp1
        hyp2)))) ((((RIPL hyp2) (arc_ant !)) ((RMDDL (! SMBDL)) (! SMBVL))) (((! (I2L !)) (e2V
        mc3V)) ((I1L !) (mc1V m3VL))))) ((((! (AVAL OLQsoVL)) (! (! CEPsoVL))) (((RMDVL ILshVL)
        (SAADL ILsoVL)) ((SMDVL BAGL) ((IL1VL !) IL2VL)))) ((((AVEL OLQshVL) {OLLshL !}) ({RMDL
        AFDL} (! (ASKL !)))) (({ADLL !} ((OLLL !) !)) ((ADFL AWBL) ((ASEL !) (ASJL AUAL))))))))
        (((((((e1VL m1L) (e1VR m1R)) ((! e1D) !)) (((arcpost e2DR) (mc1DR m4R)) ((arcpost
        arcpost) (arc_ant hyp1)))) ((((e3D m1DL) (m2DL mc2DL)) (({! NSML} m5L) (M2L M3L))) (((MI
        m1DR) (m2DR mc2DR)) (({! NSMR} m5R) (M2R M3R))))) (((((e3VR m2VR) (m1VR !)) ((m2R !)
        (m3R MCR))) (((! (I2R !)) (arcpost I5)) ((I1R !) (mc2V m3VR)))) ((((RIPR !) (hyp1 !))
        ((RMDDR (! SMBDR)) (DB2 SMBVR))) (((RMDVR ILshVR) (SAADR ILsoVR)) ((SMDVR BAGR) ((IL1VR
        !) IL2VR)))))) ((((([OLQsoDL OLQsoDR] (OLQshDL CEPshDL)) ((OLQshDR CEPshDR) !)) ((hyp6
        hyp7) (hyp7 hyp7))) ((((URADR CEMDR!) (! (CEPDR URXR))) (hyp4 hyp6)) ((XXXR hyp5) (HOR
        H1R)))) ((((ADEshL H2L) (hyp7 (ALML BDUL))) ((V1L V2L) (V4L V6L))) (((ADEshR H2R) (hyp7
        (ALMR BDUR))) ((V1R V2R) (V4R V6R))))))] [(((((((URADL CEMDL!) (! (CEPDL URXL))) (hyp6
        hyp6)) ((XXXL hyp5) (HOL H1L))) ((((hyp3 ILsoDL) (URBL AMshL)) ((AWAL ASGL) (AIBL (ASIL
        !)))) ((hyp4 hyp6) (hyp7 hyp7)))) (((((! (ADEL ADAL)) ({FLPL AIZL} RMGL)) (G2 P1/2L))
        (((QL V5L) P9/10L) (P11 (! ((PLML ALNL) !))))) (((P3/4L P5/6L) (V3L P7/8L)) (((PVQL !)
        (! (HSNL PHBL))) (hyp7 TL))))) ((((((SAAVL AWCL) (exc_duct DB1/3)) ((URAVL CEPshVL)
        ((OLQVL !) URYVL))) (((RIVL AVBL) (AMsoL CEMVL!)) ((ASHL RIBL) (AIML (CEPVL !)))))
        ((((SMDDL AIYL) (SIADL SIBVL)) ((exc_gl_L AVKL) (SIAVL DB5))) (((RMEV exc_cell) !) ((K
        K') (PVT rect_D))))) (((((SIBDL (! RICL)) !) ((! RIML) (AIAL DB6))) ((((SABVL RIFL)
        SABD) (DA2 DA4)) ((RIGL DD1) (DD3 DD5)))) ((((DA9 DA6) ((PVCL LUAL) PHAL)) ((PHshL
        hyp8/9) !)) (((PVPL rect_VL) (U F)) ((mu_int_L mu_anal) (spike! hyp10))))))) (((((((AVER
        OLQshVR) {OLLshR !}) ({RMDR AFDR} (! (ASKR !)))) (({ADLR !} ((OLLR !) !)) ((ADFR AWBR)
        ((ASER !) (ASJR AUAR))))) ((((hyp3 ILsoDR) (URBR AMshR)) ((AWAR ASGR) (AIBR (ASIR !))))
        ((hyp4 hyp6) (hyp7 hyp7)))) (((((! (ADER ADAR)) ({FLPR AIZR} RMGR)) (W P1/2R)) (((QR
        V5R) P9/10R) (P12 (! ((PLMR ALNR) !))))) (((P3/4R P5/6R) (V3R P7/8R)) (((PVQR !) (!
        (HSNR PHBR))) (hyp7 TR))))) ((((((SAAVR AWCR) (G1 DB3/1)) ((URAVR CEPshVR) ((OLQVR !)
        URYVR))) (((RIVR AVBR) (AMsoR CEMVR!)) ((ASHR RIBR) (AIMR (CEPVR !))))) ((((SMDDR AIYR)
        (SIADR SIBVR)) ((exc_gl_R AVKR) (SIAVR DA8))) (((RIH AVL) (RIS DB4)) ((RIR AVG) (virR
        virL))))) (((((SIBDR (! RICR)) !) ((! RIMR) (AIAR DB7))) ((((SABVR RIFR) DA1) (DA3 DA5))
        ((RIGR DD2) (DD4 DD6)))) ((((PDA/Y DA7) ((PVCR LUAR) PHAR)) ((PHshR hyp8/9) !)) (((PVPR
        rect_VR) (B DVA)) ((mu_bod mu_sph) (spike! hyp10)))))))])
    """,
    "MS": """
        (((((([GLRDL GLRDR] ((I3 g1P) m4DL)) ((I4 m5DL) (! m7D))) (((m3DL m4L) (mc3DL m8)) (!
        vpi3D))) ((((m4VL m5VL) ((g1AL !) m7VL)) ((g2L !) (m6VL vpi2DL))) ((vpi2V vpi3V)
        ((mu_bod mu_bod) (mu_bod mu_bod))))) (((({GLRL GLRVL} mu_bod) (! M)) (((ccAL ccPL)
        mu_bod) (mu_bod mu_bod))) (((hmc Z4) (! mu_bod)) ((mu_bod mu_bod) (mu_bod mu_bod)))))
        ((((((M4 !) (m3DR m4DR)) ((I6 M5) (m5DR m6D))) (((M1 !) (mc3DR vpi1)) !)) ((((m4VR m5VR)
        ((g1AR !) m7VR)) ((g2R !) (m6VR vpi2DR))) ((mu_bod mu_bod) ((mu_bod mu_bod) (mu_bod
        mu_bod))))) (((({GLRR GLRVR} mu_bod) (! mu_int_R)) (((ccAR ccPR) mu_bod) (mu_bod
        mu_bod))) (((! Z1) (! mu_bod)) ((mu_bod mu_bod) (mu_bod mu_bod))))))
    """,
    "E": """
        ([(({int int} int) (int int)) (({int int} int) (int int))] [((int int) (int (int int)))
        ((int int) (int (int int)))])
    """,
    "C": """
        (((((hyp7 hyp7) (hyp7 hyp7)) ((DVC !) {hyp7 PVR})) ((((mu_bod mu_bod) (mu_bod mu_bod))
        ((mu_bod mu_bod) (mu_bod mu_bod))) (((mu_bod mu_bod) (mu_bod mu_bod)) ((mu_bod mu_bod)
        {mu_bod mu_bod})))) ((((hyp7 hyp7) (hyp7 hyp7)) ((hyp7 hyp7) {hyp7 hyp11})) ((((mu_bod
        mu_bod) (mu_bod mu_bod)) ((mu_bod mu_bod) (mu_bod mu_bod))) (((mu_bod mu_bod) (mu_bod
        mu_bod)) ((mu_bod mu_bod) {mu_bod mu_bod})))))
    """,
    "D": """
        ((((mu_bod mu_bod) (mu_bod mu_bod)) ((mu_bod mu_bod) ((mu_bod mu_bod) (mu_bod mu_bod))))
        (((mu_bod mu_bod) (mu_bod mu_bod)) ((mu_bod mu_bod) ((mu_bod mu_bod) (mu_bod mu_bod)))))
    """,
}

# Left-right homologues. Their descendants pair off by equal suffix unless listed here.
HOMOLOGUES = """
    ABalaaaal=ABalaapaa ABalaaaalal=ABalaapaaar ABalaaaalar=ABalaapaaal
    ABalaaaarl=ABalaaaarr ABalaaapa=ABalaaapp ABalaaapal=ABalaaappr ABalaaapall=ABalaaapprr
    ABalaaapalr=ABalaaapprl ABalaaapar=ABalaaappl ABalaaaparl=ABalaaapplr
    ABalaaaparr=ABalaaappll ABalaapap=ABalppaap ABalaappa=ABalppaaa ABalaappp=ABalapaap
    ABalapaaa=ABalappap ABalapap=ABalappp ABalpaaa=ABarapaa ABalpaap=ABaraaap
    ABalpapa=ABarappa ABalpapp=ABarapap ABalppap=ABarappp ABalppp=ABpraaa
    ABaraaaaaa=ABaraaaaap ABaraapa=ABaraapp ABarpaaaaal=ABarpaaaaar ABarpaaaap=ABarpaaapa
    ABarpap=ABplaaa ABarppa=ABarppp ABplaap=ABpraap ABplap=ABprap ABplp=ABprp MSa=MSp
    Eal=Ear Epl=Epr Ca=Cp Da=Dp Z2=Z3
"""

# Typical minute of division at 20 °C, for a founder and each generation after it.
DIVISION_MINUTES = {
    "AB": (18, 42, 55, 74, 102, 133, 172, 222, 300, 399),
    "MS": (61, 84, 114, 146, 188, 248, 296, 388),
    "E": (62, 108, 158, 231, 368),
    "C": (66, 93, 128, 176, 234, 327),
    "D": (113, 160, 210, 274, 357),
    "P0": (2,),
    "P1": (22,),
    "EMS": (45,),
    "P2": (48,),
    "P3": (74,),
    "P4": (141,),
}
